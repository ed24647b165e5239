/**
 * Turns runs of CSV lines whose cells all have their plainest spelling into JSON Lines, with no string made for a cell.
 * One pattern checks a whole run, so the loop that then rewrites its bytes can trust them.
 */
import { ByteWriter } from "../bytes/byte-writer.ts";
import { firstFlagged, flagBytes } from "../bytes/words.ts";
import type { Field } from "../types/sql-type.ts";
import type { CsvHeader } from "./csv-header.ts";
import { plainPattern } from "./plain-values.ts";
import type { ReadOptions, RowRun } from "./rows.ts";
import { memberName } from "./values.ts";

const NEWLINE = 0x0a;
const RETURN = 0x0d;
const QUOTE = 0x22;
const HYPHEN = 0x2d;
const BACKSLASH = 0x5c;
/** The matcher's stack grows with each cell of a run. */
const CELLS_PER_RUN = 4000;
const MAX_COLUMNS = 1000;

type Form = "left out" | "bare" | "text" | "time";

const literally = (text: string): string => text.replace(/[^\w\s]/g, "\\$&");

/** The text before a cell's value, as little-endian words, of which the last may be part padding. */
type Member = Readonly<{ words: Int32Array; length: number }>;

function memberOf(text: string): Member {
  const [padded, length] = [Buffer.from(`${text}   `), Buffer.byteLength(text)];
  return {
    words: Int32Array.from({ length: Math.ceil(length / 4) }, (_, word) => padded.readInt32LE(4 * word)),
    length,
  };
}

const EACH_BYTE = 0x01010101;

/** The lowest flag marks the first separator, line ending or backslash of a little-endian word. */
function flagStop(word: number, separators: number): number {
  const controls = (word - (RETURN + 1) * EACH_BYTE) & ~word & 0x80808080;
  return controls | flagBytes(word, separators) | flagBytes(word, BACKSLASH * EACH_BYTE);
}

function formOf(field: Field | undefined): Form {
  const kind = field?.type.kind;
  if (kind === "TIMESTAMP") return "time";
  return kind === undefined ? "left out" : /^(?:STRING|DATE|TIME)$/.test(kind) ? "text" : "bare";
}

export class PlainCsv {
  /** By whether a point in a number is known to mark its fraction. */
  private readonly patterns: RegExp[];
  private readonly forms: readonly Form[];
  private readonly members: readonly Member[];
  private readonly separator: number;
  /** At most what names and punctuation add to a row. */
  private readonly extraBytes: number;
  private readonly run = new ByteWriter();
  private readonly out = new ByteWriter();

  private constructor(header: CsvHeader, fields: readonly (Field | undefined)[], options: ReadOptions) {
    const { delimiter, titles } = header;
    const gap = literally(delimiter);
    const text = String.raw`(?:"(?:[^"\\\0-\x1f]|"")*"|[^"\0-\x1f${gap}]*)`;
    const notNull = options.null === undefined ? "" : `(?!"?${literally(options.null)}"?[${gap}\r\n])`;
    const cell = (field: Field | undefined, title: string, hasFractions: boolean): string => {
      if (!field || field.type.kind === "STRING") return field || title ? notNull + text : "";
      const { bare, inQuotes } = plainPattern(field.type, options, hasFractions);
      const plain = [bare, inQuotes].filter(Boolean).join("|");
      return plain && `${notNull}(?:${plain}|"(?:${plain})")?`;
    };
    // A blank line, or one that may repeat the header, is left to the general reader.
    const start = `(?![ "${gap}]*(?:\r?\n|${literally(titles.find(Boolean) ?? "")}[ "]*[${gap}\r\n]))`;
    const most = Math.ceil(CELLS_PER_RUN / fields.length);
    this.patterns = [false, true].map((hasFractions) => {
      const cells = fields.map((field, index) => cell(field, titles[index], hasFractions));
      return new RegExp(`(?:${start}${cells.join(gap)}\r?\n){1,${most}}`, "y");
    });
    this.forms = fields.map(formOf);
    this.members = fields.map((field) => memberOf(field ? `,${memberName(field)}` : ""));
    this.separator = delimiter.charCodeAt(0);
    this.extraBytes = this.members.reduce((sum, { length }) => sum + length + 2, 7);
  }

  /** Undefined for a file whose lines are never plain. */
  static of(header: CsvHeader, fields: readonly (Field | undefined)[], options: ReadOptions): PlainCsv | undefined {
    const isUsual = /^[,;|\t]$/.test(header.delimiter) && !header.isPadded && fields.length <= MAX_COLUMNS;
    return isUsual ? new PlainCsv(header, fields, options) : undefined;
  }

  /** The run of plain lines at `start`, which is line `line`, and where it ends. */
  read(text: string, start: number, line: number, hasFractions: boolean): (RowRun & { end: number }) | undefined {
    const pattern = this.patterns[Number(hasFractions)];
    pattern.lastIndex = start;
    if (!pattern.test(text)) return undefined;
    const { run } = this;
    run.length = this.out.length = 0;
    run.utf8(text.slice(start, pattern.lastIndex));
    // Cells are read and written in whole words, and so up to three bytes past their end.
    run.reserve(3);
    let count = 0;
    for (let at = 0; at < run.length; count++) at = this.writeRow(at);
    return { line, count, bytes: this.out.view(), end: pattern.lastIndex };
  }

  /** Gives the start of the next line. */
  private writeRow(start: number): number {
    const { forms, members, separator, run, out } = this;
    const { bytes, words: runWords } = run;
    const separators = Math.imul(separator, EACH_BYTE);
    // Escaping at most doubles a cell.
    const json = out.reserve(2 * (run.length - start) + this.extraBytes);
    const jsonWords = out.words;
    let at = start;
    let to = out.length;
    for (let column = 0; column < forms.length; column++, at++) {
      let byte = bytes[at];
      if (byte === separator || byte <= RETURN) continue;
      const cellStart = to;
      const isQuoted = byte === QUOTE;
      if (isQuoted) byte = bytes[++at];
      const form = forms[column];
      const isText = form === "text" || (form === "time" && bytes[at + 4] === HYPHEN);
      const { words, length } = members[column];
      for (let word = 0; word < words.length; word++) jsonWords.setInt32(to + 4 * word, words[word], true);
      to += length;
      if (isText) json[to++] = QUOTE;
      if (isQuoted) {
        for (; byte !== QUOTE || bytes[at + 1] === QUOTE; byte = bytes[++at]) {
          json[to++] = byte === QUOTE ? BACKSLASH : byte;
          if (byte === QUOTE) json[to++] = bytes[++at];
        }
        at++;
      } else {
        for (;;) {
          const word = runWords.getInt32(at, true);
          const stops = flagStop(word, separators);
          const length = stops === 0 ? 4 : firstFlagged(stops);
          jsonWords.setInt32(to, word, true);
          at += length;
          to += length;
          if (stops === 0) continue;
          if (bytes[at] !== BACKSLASH) break;
          json[to++] = BACKSLASH;
          json[to++] = bytes[at++];
        }
      }
      if (isText) json[to++] = QUOTE;
      if (form === "left out") to = cellStart;
    }
    // The first member's comma becomes the opening brace.
    if (to === out.length) to++;
    json[out.length] = 0x7b;
    json[to++] = 0x7d;
    json[to++] = NEWLINE;
    out.length = to;
    return bytes[at - 1] === RETURN ? at + 1 : at;
  }
}
