import { readInt64 } from "../bytes/byte-reader.ts";
import type { Cell, ColumnUse, Decoder, Encoding } from "../formats/format.ts";
import { formatNamed } from "../formats/formats.ts";
import { timestampParser } from "../functions/java/date-pattern.ts";
import type { RecordCursor } from "../log/record-cursor.ts";
import type { HeaderColumn, KeyWindow, Layout, TimestampColumn } from "../planner/catalog.ts";
import { type Value, ValueError } from "../types/value.ts";
import type { TaskContext } from "./task-context.ts";

export type CodecContext = Pick<TaskContext, "formats" | "schemas" | "drop">;

/** The end of the year 9999. Sums and differences of times must stay exact. */
export const MAX_TIME_MS = 253_402_300_799_999;

export function windowBytes(window: KeyWindow | undefined): number {
  if (!window) return 0;
  return window.type === "SESSION" ? 16 : 8;
}

/** Turns the value of a timestamp column into a record's time. Throws `ValueError`. */
export function timeReader({ column, format }: TimestampColumn): (value: Cell) => number {
  const parse = format === undefined ? undefined : timestampParser(format);
  return (value) => {
    if (value === null) throw new ValueError(`the timestamp column ${column} is NULL`);
    const time = parse && typeof value === "string" ? parse(value) : Number(value);
    if (time >= 0 && time <= MAX_TIME_MS) return time;
    throw new ValueError(`the timestamp column ${column} is before 1970 or after 9999`);
  };
}

export function headerValue(record: RecordCursor, column: HeaderColumn): Value {
  const headers = record.headers().map(({ key, value }): [string, Buffer | null] => [key, value && Buffer.from(value)]);
  return column.key === undefined ? headers : (headers.findLast(([key]) => key === column.key)?.[1] ?? null);
}

/** Reads the records of one layout into cells that it reuses. */
export class RecordDecoder {
  readonly key: Cell[];
  readonly value: Cell[];
  hasKey = false;
  hasValue = false;
  time = Number.NaN;
  windowStart = Number.NaN;
  windowEnd = Number.NaN;
  private readonly decodeKey: Decoder | undefined;
  private readonly decodeValue: Decoder;
  private readonly windowBytes: number;
  private readonly readTime: (() => number) | undefined;

  /** With no `valueUses`, the value's bytes are not looked at, unless they hold the timestamp. */
  constructor(
    private readonly layout: Layout,
    keyUses: readonly ColumnUse[],
    valueUses: readonly ColumnUse[] | undefined,
    private readonly context: CodecContext,
  ) {
    const { timestamp } = layout;
    const isTime = ({ name }: { name: string }): boolean => name === timestamp?.column;
    const decoder = (encoding: Encoding, uses: readonly ColumnUse[]): Decoder => {
      const withTime = encoding.columns.map((column, index) => (isTime(column) ? "value" : (uses[index] ?? "skip")));
      return formatNamed(context.formats, encoding.format).decoder(encoding, withTime, context.schemas);
    };
    const [inKey, inValue] = [layout.key.columns.findIndex(isTime), layout.value.columns.findIndex(isTime)];
    this.key = layout.key.columns.map(() => null);
    this.value = layout.value.columns.map(() => null);
    this.decodeKey = inKey >= 0 || keyUses.some((use) => use !== "skip") ? decoder(layout.key, keyUses) : undefined;
    this.decodeValue = valueUses || inValue >= 0 ? decoder(layout.value, valueUses ?? []) : () => true;
    this.windowBytes = windowBytes(layout.window);
    const read = timestamp && timeReader(timestamp);
    this.readTime = read && (() => read(inKey >= 0 ? this.key[inKey] : this.value[inValue]));
  }

  /** Returns false, having reported it, for a record that must be skipped. */
  read(record: RecordCursor): boolean {
    let reason: "unreadable-key" | "unreadable-value" | "invalid-timestamp" = "unreadable-key";
    try {
      this.readKey(record);
      reason = "unreadable-value";
      this.hasValue =
        record.valueStart >= 0 && this.decodeValue(record.bytes, record.valueStart, record.valueEnd, this.value);
      if (!this.hasValue) this.value.fill(null);
      reason = "invalid-timestamp";
      // A deletion has no columns to take a time from, and must not be lost for that.
      this.time = this.readTime !== undefined && this.hasValue ? this.readTime() : record.timestamp;
      if (this.time < 0 || this.time > MAX_TIME_MS)
        throw new ValueError("the record's timestamp is before 1970 or after 9999");
      return true;
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      this.context.drop(reason, error.message);
      return false;
    }
  }

  private readKey(record: RecordCursor): void {
    const { bytes, keyStart } = record;
    const end = record.keyEnd - this.windowBytes;
    const { window } = this.layout;
    if (window !== undefined) {
      if (keyStart < 0 || end < keyStart) throw new ValueError("the key is too short to hold a window");
      this.windowStart = readInt64(bytes, record.keyEnd - 8);
      this.windowEnd = window.type === "SESSION" ? readInt64(bytes, end) : this.windowStart + window.sizeMs;
      if (!Number.isSafeInteger(this.windowEnd) || !Number.isSafeInteger(this.windowStart)) {
        throw new ValueError("the key does not end with a window");
      }
    }
    if (this.decodeKey === undefined) return;
    this.hasKey = keyStart >= 0 && this.decodeKey(bytes, keyStart, end, this.key);
    if (!this.hasKey) this.key.fill(null);
  }
}
