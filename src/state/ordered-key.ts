import { ByteWriter } from "../bytes/byte-writer.ts";
import type { Row, Value } from "../types/value.ts";

const out = new ByteWriter();

/** Zero ends the run, so zero and one inside it are escaped. */
function writeRun(bytes: Buffer): void {
  for (const byte of bytes) {
    if (byte < 2) out.byte(1);
    out.byte(byte < 2 ? byte + 1 : byte);
  }
  out.byte(0);
}

function writeText(text: string): void {
  if (text.includes("\0") || text.includes("\x01")) writeRun(Buffer.from(text));
  else {
    out.utf8(text);
    out.byte(0);
  }
}

/** The nearest double, with its bits arranged to sort, and then what a large integer differs from it by. */
function writeNumber(value: number | bigint): void {
  const nearest = Number(value) + 0;
  const start = out.length;
  out.double(nearest);
  if (nearest < 0) for (let at = start; at < out.length; at++) out.bytes[at] ^= 0xff;
  else out.bytes[start] ^= 0x80;
  if (Math.abs(nearest) <= Number.MAX_SAFE_INTEGER || !Number.isFinite(nearest)) return;
  const bias = 1n << BigInt(Math.floor(Math.log2(Math.abs(nearest))) - 50);
  const digits = (BigInt(value) - BigInt(nearest) + bias).toString(16);
  writeRun(Buffer.from(digits.padStart(bias.toString(16).length + 1, "0")));
}

function write(value: Value): void {
  out.byte(value === null ? 1 : 2);
  if (typeof value === "number" || typeof value === "bigint") writeNumber(value);
  else if (typeof value === "boolean") out.byte(Number(value));
  else if (typeof value === "string") writeText(value);
  else if (Buffer.isBuffer(value)) writeRun(value);
  else if (Array.isArray(value)) {
    value.forEach(write);
    out.byte(0);
  }
}

/** Bytes that sort as the keys do, and that start with the bytes of the key's leading columns. Keys hold no maps. */
export function orderedKey(key: Row): Buffer {
  out.length = 0;
  key.forEach(write);
  return out.take();
}
