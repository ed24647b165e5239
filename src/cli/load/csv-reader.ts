import type { Field } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import { counted } from "../output/text.ts";
import { bestHeader, type CsvHeader, noHeader } from "./csv-header.ts";
import { type CsvRecord, CsvRecords } from "./csv-records.ts";
import { FieldNames, listOfNames } from "./names.ts";
import { PendingRows } from "./pending-rows.ts";
import { type Emit, InputError, type Notice, quoted, type ReadOptions, type RowReader } from "./rows.ts";
import { memberName, ValueReader } from "./values.ts";

/** A header that is not plainly whole is chosen only after this much, in case a better line follows. */
const SEARCHED_CHARACTERS = 256 * 1024;

type Context = Readonly<{ names: FieldNames; options: ReadOptions; emit: Emit; notice: Notice }>;

/** Turns the records under one header into rows. */
class CsvBody {
  private readonly records: CsvRecords;
  private readonly values: ValueReader;
  private readonly pending: PendingRows;
  private readonly fields: (Field | undefined)[];

  /** A row may stop short of trailing delimiters in the header, but of no column. */
  private readonly width: number;
  private seen = 0;

  constructor(
    private readonly header: CsvHeader,
    private readonly context: Context,
  ) {
    const { names, options, notice } = context;
    this.records = new CsvRecords(header);
    this.pending = new PendingRows(context.emit);
    this.values = new ValueReader(options, notice, header.delimiter !== ";");
    this.fields = header.titles.map((title) => names.find(title));

    this.width = header.titles.findLastIndex(Boolean) + 1;
    try {
      this.checkHeader();
    } catch (error) {
      throw new InputError((error as Error).message, { line: header.line }, false);
    }
  }

  async read(piece?: string): Promise<void> {
    for (const record of await this.records.read(piece)) this.take(record);
    this.pending.convert(this.records.failure ? undefined : piece);
    if (this.records.failure) throw this.records.failure;
  }

  private checkHeader(): void {
    const { header, fields, values } = this;
    const { names, notice } = this.context;
    const twice = fields.find((field, index) => field && fields.indexOf(field) < index);
    if (twice) throw new ValueError(`the header names ${twice.name} twice`);
    values.at(header.line);
    for (const title of header.titles)
      if (title && !names.find(title)) values.leaveOut(title, "", names, header.titles);
    if (header.above.length > 0) {
      notice(
        "above",
        `${counted(header.above.length, "line")} above the header left out, starting with ${quoted(header.above[0])}`,
      );
    }
    const missing = names.missing(header.titles);
    if (missing.length > 0) notice("missing", `the header lacks ${listOfNames(missing)}, which will be NULL`);
  }

  private take({ line, cells }: CsvRecord): void {
    const { options, emit, notice } = this.context;
    if (cells.every((cell) => cell.trim() === "")) return;
    if (this.width > 1 && this.header.titles.every((title, index) => title === (cells[index] ?? "").trim())) {
      notice("repeated", `line ${line} repeats the header, and is left out`);
      return;
    }
    // Skipped rows are observed too, so that a load that goes on reads numbers and dates as it did before.
    for (const [index, field] of this.fields.entries()) this.values.observe(cells[index] ?? "", field?.type);
    if (this.seen++ < options.skip) emit(undefined);
    else this.pending.add({ line, convert: () => this.rowText(cells, line) });
  }

  private rowText(cells: readonly string[], line: number): string {
    const { fields, width } = this;
    const values = this.values.at(line);
    const { titles, delimiter } = this.header;
    const { names, options } = this.context;
    const filled = cells.findLastIndex((cell) => cell.trim() !== "") + 1;
    if (cells.length < width || filled > width) {
      const advice = filled > width ? ` A cell that holds ${quoted(delimiter)} must be in double quotes.` : "";
      const message = `the row has ${counted(filled > width ? filled : cells.length, "cell")}, and the header ${width}.${advice}`;
      throw new InputError(message, { line, column: Math.min(cells.length, width) + 1 });
    }
    let text = "";
    for (let index = 0; index < width; index++) {
      const [cell, field] = [cells[index], fields[index]];
      if (cell === "" || cell === options.null) continue;
      if (field) text += `${text && ","}${memberName(field)}${values.fromText(cell, field.type, field.name)}`;
      else if (!titles[index]) values.leaveOut(`(untitled column ${index + 1})`, "", names, titles);
    }
    return `{${text}}`;
  }
}

export function csvReader(columns: readonly Field[], options: ReadOptions, emit: Emit, notice: Notice): RowReader {
  const names = new FieldNames(columns);
  const delimiter = /^(tab|\\t)$/i.test(options.delimiter ?? "") ? "\t" : options.delimiter;
  let start = "";
  let body: CsvBody | undefined;

  async function begin(isLastChance: boolean): Promise<void> {
    const header = bestHeader(isLastChance ? start : start.slice(0, start.lastIndexOf("\n") + 1), names, delimiter);
    if (!header && isLastChance) throw noHeader(start, names);
    const isWhole =
      header &&
      (names.missing(header.titles).length === 0 || (header.matches > 1 && header.matches === header.titles.length));
    if (!header || !(isWhole || isLastChance)) return;
    body = new CsvBody(header, { names, options, emit, notice });
    await body.read(start.slice(header.end));
  }

  return {
    read(piece) {
      if (body) return body.read(piece);
      start += piece;
      return begin(start.length >= SEARCHED_CHARACTERS);
    },
    async end() {
      if (!body) await begin(true);
      await body?.read();
    },
  };
}
