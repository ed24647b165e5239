import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { QUOTE } from "./delimited-scanner.ts";

function isLetterOrDigit(byte: number): boolean {
  return (byte >= 0x30 && byte <= 0x39) || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a);
}

/** Quotes exactly the fields that ksqlDB quotes: the bytes of a key decide its partition. */
export class FieldQuoter {
  private readonly delimiter: Buffer;

  constructor(delimiter: string) {
    this.delimiter = Buffer.from(delimiter);
  }

  /** Quotes the field just written at `start`, if it needs that. */
  finishField(out: ByteWriter, start: number, isFirst: boolean): void {
    if (!this.needsQuotes(out.bytes, start, out.length, isFirst)) return;
    let quotes = 2;
    for (let at = start; at < out.length; at++) if (out.bytes[at] === QUOTE) quotes++;
    const bytes = out.reserve(quotes);
    let from = out.length;
    out.length += quotes;
    let to = out.length;
    bytes[--to] = QUOTE;
    while (from > start) {
      const byte = bytes[--from];
      bytes[--to] = byte;
      if (byte === QUOTE) bytes[--to] = QUOTE;
    }
    bytes[start] = QUOTE;
  }

  private needsQuotes(bytes: Buffer, start: number, end: number, isFirst: boolean): boolean {
    if (start === end) return isFirst;
    if (bytes[start] <= 0x23 || bytes[end - 1] <= 0x20 || (isFirst && !isLetterOrDigit(bytes[start]))) return true;
    const { delimiter } = this;
    const single = delimiter.length === 1 ? delimiter[0] : QUOTE;
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === single || byte === QUOTE || byte === 0x0a || byte === 0x0d) return true;
    }
    return delimiter.length > 1 && bytes.subarray(start, end).includes(delimiter);
  }
}
