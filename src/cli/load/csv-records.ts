import { type CsvError, Parser } from "csv-parse";
import type { CsvHeader } from "./csv-header.ts";
import { InputError, MAX_ROW_CHARACTERS, rowTooLong } from "./rows.ts";

export type CsvRecord = Readonly<{ line: number; cells: readonly string[] }>;

const LINE_BREAK = /\r\n?|\n/g;

/** Parses what follows the header. Each call gives the records that it completes, even those just before a fault. */
export class CsvRecords {
  failure: InputError | undefined;
  private readonly parser: Parser;
  private records: CsvRecord[] = [];
  private line: number;

  constructor({ line, delimiter, isPadded }: CsvHeader) {
    this.line = line + 1;
    this.parser = new Parser({
      delimiter,
      record_delimiter: ["\r\n", "\n", "\r"],
      trim: isPadded,
      relax_column_count: true,
      relax_quotes: true,
      max_record_size: MAX_ROW_CHARACTERS,
    });
    // Taking records here, and not from the stream, keeps those that an error would discard with its buffer.
    this.parser.push = (cells: string[] | null): boolean => {
      if (cells) this.add(cells);
      return true;
    };
    this.parser.on("error", () => {});
  }

  /** With no piece, ends the input. */
  async read(piece?: string): Promise<CsvRecord[]> {
    const error = await new Promise<unknown>((resolve) =>
      piece === undefined ? this.parser.end(resolve) : this.parser.write(piece, resolve),
    );
    if (error) this.failure = this.failureOf(error as CsvError);
    return this.records.splice(0);
  }

  private add(cells: string[]): void {
    this.records.push({ line: this.line++, cells });
    for (const cell of cells)
      if (cell.includes("\n") || cell.includes("\r")) this.line += cell.match(LINE_BREAK)?.length ?? 0;
  }

  private failureOf({ code, column }: CsvError): InputError {
    if (code === "CSV_MAX_RECORD_SIZE") return rowTooLong(this.line, "; a closing quote may be missing");
    const message =
      code === "CSV_QUOTE_NOT_CLOSED" ? "a quote opens here and never closes" : "text follows a closing quote";
    return new InputError(message, { line: this.line, column: Number(column) + 1 }, false);
  }
}
