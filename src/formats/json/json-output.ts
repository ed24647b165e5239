import type { ByteWriter } from "../../bytes/byte-writer.ts";
import type { TextSpan } from "../../bytes/text-span.ts";
import { writeDouble } from "../plain-numbers.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Past this length the runtime's own routines beat a loop. */
const LONG_TEXT = 256;

/** There must be room for the text and its quotes. Gives the position after them. */
export function putQuotedSpan(words: DataView, at: number, span: TextSpan): number {
  const end = span.put(words, (at + 1) | 0);
  words.setInt8(at, QUOTE);
  words.setInt8(end, QUOTE);
  return (end + 1) | 0;
}

function writeSpan(out: ByteWriter, span: TextSpan): void {
  out.reserve(span.end - span.start + 2);
  out.length = putQuotedSpan(out.words, out.length, span);
}

/** A JSON string, with the upper-case hexadecimal digits that Java's writers use. */
export function quoted(text: string): string {
  const json = JSON.stringify(text);
  if (json.length === text.length + 2 || !json.includes("\\u")) return json;
  return json.replace(/\\(?:u(....)|.)/g, (sequence, hex?: string) => (hex ? `\\u${hex.toUpperCase()}` : sequence));
}

/** Writes short ASCII text that has no control character, and says whether `text` was that. */
function writePlainText(out: ByteWriter, text: string): boolean {
  if (text.length > LONG_TEXT) return false;
  const bytes = out.reserve(2 * text.length + 2);
  let at = out.length;
  bytes[at++] = QUOTE;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit < 0x20 || unit >= 0x80) return false;
    if (unit === QUOTE || unit === BACKSLASH) bytes[at++] = BACKSLASH;
    bytes[at++] = unit;
  }
  bytes[at++] = QUOTE;
  out.length = at;
  return true;
}

export function writeString(out: ByteWriter, text: string | TextSpan): void {
  if (typeof text !== "string") writeSpan(out, text);
  else if (!writePlainText(out, text)) out.utf8(quoted(text));
}

/** Java writes a character beyond the BMP as two escapes. A key must have the same bytes, to reach the same partition. */
export function escapeSurrogates(out: ByteWriter, start: number): void {
  let at = start;
  while (at < out.length && out.bytes[at] < 0xf0) at++;
  if (at === out.length) return;
  const rest = out.bytes.toString("utf8", at, out.length);
  out.length = at;
  out.utf8(rest.replace(/[\ud800-\udfff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).toUpperCase()}`));
}

/** JSON has no null name, so a NULL key is spelled out, as ksqlDB does. */
export function writeMapKey(out: ByteWriter, key: string | null): void {
  writeString(out, key ?? "null");
  out.byte(0x3a);
}

export function writeJsonDouble(out: ByteWriter, value: number): void {
  if (Number.isFinite(value)) writeDouble(out, value);
  else writeString(out, String(value));
}

/** Ends an array or object whose items were each followed by a comma. */
export function closeItems(out: ByteWriter, count: number, bracket: number): void {
  if (count > 0) out.length--;
  out.byte(bracket);
}
