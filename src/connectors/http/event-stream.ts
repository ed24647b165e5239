import { MAX_LINE_BYTES } from "../records/line-record.ts";

/** Server-sent events, line by line. */
export class EventStream {
  private data = "";
  private id: string;

  /** `lastId` is that of the last whole event. */
  constructor(public lastId: string) {
    this.id = lastId;
  }

  /** Gives the data of the event that the line ends, if it ends one. */
  add(line: string): string | undefined {
    const [, field, value] = /^\ufeff?([^:]*):? ?(.*)$/s.exec(line) as RegExpExecArray;
    if (field === "data") this.data += `${value}\n`;
    if (field === "id" && !value.includes("\0")) this.id = value;
    if (this.data.length > MAX_LINE_BYTES) throw new RangeError(`an event is longer than ${MAX_LINE_BYTES} characters`);
    if (line !== "") return undefined;
    const { data } = this;
    [this.data, this.lastId] = ["", this.id];
    return data.slice(0, -1);
  }
}
