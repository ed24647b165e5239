/** Finds a CSV file's header, and with it the delimiter: the line that names the most columns. */
import { parse } from "csv-parse/sync";
import { type FieldNames, listOfNames } from "./names.ts";
import { InputError, quoted } from "./rows.ts";

export type CsvHeader = Readonly<{
  line: number;
  /** The offset just past the header's line. */
  end: number;
  delimiter: string;
  titles: readonly string[];
  /** Whether the writer puts a space after each delimiter. */
  isPadded: boolean;
  matches: number;
  /** The lines above it that are not empty. */
  above: readonly string[];
}>;

const DELIMITERS = [",", ";", "\t", "|"];
const SEARCHED_LINES = 50;

function titlesOf(line: string, delimiter: string): string[] {
  try {
    const options = { delimiter, relax_quotes: true, ltrim: delimiter !== "\t" };
    return (parse(line, options)[0] ?? []).map((title) => title.trim());
  } catch {
    return [];
  }
}

/** `start` is the start of the input, in whole lines. */
export function bestHeader(start: string, names: FieldNames, given?: string): CsvHeader | undefined {
  let best: CsvHeader | undefined;
  const above: string[] = [];
  let line = 0;
  for (const { 0: whole, 1: text, index } of start.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    if (++line > SEARCHED_LINES) break;
    for (const delimiter of given ? [given] : DELIMITERS) {
      const titles = titlesOf(text, delimiter);
      const matches = new Set(titles.flatMap((title) => names.find(title) ?? [])).size;
      if (matches <= (best?.matches ?? 0)) continue;
      const isPadded = delimiter !== "\t" && titles.length > 1 && text.split(`${delimiter} `).length >= titles.length;
      best = { line, end: index + whole.length, delimiter, titles, isPadded, matches, above: [...above] };
    }
    if (/[^\s,;|"]/.test(text)) above.push(text);
  }
  return best;
}

export function noHeader(start: string, names: FieldNames): InputError {
  const first = /[^\r\n]+/.exec(start)?.[0] ?? "";
  const advice = first.includes("\0")
    ? "It holds NUL characters; check --encoding."
    : "CSV needs a header that names them.";
  const message = `${quoted(first)} matches none of the columns ${listOfNames(names.fields)}. ${advice}`;
  return new InputError(message, { line: 1 }, false);
}
