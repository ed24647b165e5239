/** Text as a terminal shows it. */
import { createRequire } from "node:module";

/** Control characters, and those that reorder or break the line around them. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_ESCAPES = new Map([
  ["\n", "\\n"],
  ["\r", "\\r"],
  ["\t", "\\t"],
]);
const PLAIN = /^[ -~]*$/;

/** Text with none of these has one character for each code point. */
const JOINING = /[\p{M}\p{Cf}\p{Emoji_Modifier}\p{Regional_Indicator}\u1100-\u11ff\u0e33\u0eb3\uff9e\uff9f]/u;
const MAX_REMEMBERED_WIDTHS = 50_000;

let segmenter: Intl.Segmenter | undefined;
let stringWidth: ((text: string) => number) | undefined;
const widths = new Map<string, number>();

/** Writes unsafe characters as JSON does, so that JSON text stays valid. */
export function visible(text: string): string {
  return text.replace(
    UNSAFE,
    (character) => SHORT_ESCAPES.get(character) ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** As `visible`, but line breaks stay. */
export function visibleLines(text: string): string {
  return text.split(/\r?\n/).map(visible).join("\n");
}

/** The library is slow to load and to ask, and plain text needs neither. */
function graphemeWidth(grapheme: string): number {
  stringWidth ??= createRequire(import.meta.url)("string-width").default as (text: string) => number;
  const width = widths.get(grapheme) ?? stringWidth(grapheme);
  if (widths.size < MAX_REMEMBERED_WIDTHS) widths.set(grapheme, width);
  return width;
}

export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : graphemesOf(text).reduce((sum, grapheme) => sum + graphemeWidth(grapheme), 0);
}

/** The characters as a reader sees them. */
export function graphemesOf(text: string): string[] {
  if (!JOINING.test(text)) return [...text];
  segmenter ??= new Intl.Segmenter();
  const graphemes: string[] = [];
  // The segmenter takes quadratic time, so it gets the text in slices, each starting at the last one's final character.
  for (let at = 0; at < text.length; at += 512) {
    const slice = (graphemes.pop() ?? "") + text.slice(at, at + 512);
    const parts = Array.from(segmenter.segment(slice), ({ segment }) => segment);
    for (const part of parts) graphemes.push(part);
  }
  return graphemes;
}

/** Lines of at most `width` cells, broken after a space where one is near. */
export function wrap(text: string, width: number): string[] {
  if (widthOf(text) <= width) return [text];
  const lines: string[] = [];
  let [line, used] = ["", 0];
  for (const grapheme of graphemesOf(text)) {
    const cells = widthOf(grapheme);
    if (used + cells > width && line) {
      const afterSpace = line.lastIndexOf(" ") + 1;
      const end = afterSpace > line.length / 2 && grapheme !== " " ? afterSpace : line.length;
      lines.push(line.slice(0, end));
      line = line.slice(end);
      used = widthOf(line);
    }
    line += grapheme;
    used += cells;
  }
  return [...lines, line];
}

export function truncate(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let [kept, used] = ["", 0];
  for (const grapheme of graphemesOf(text)) {
    used += widthOf(grapheme);
    if (used >= width) break;
    kept += grapheme;
  }
  return `${kept}…`;
}

/** `1 row`, `12,000 rows`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
