/** Values as self-describing bytes: the stored form of state, changelogs and repartitioned rows. */

import { Buffer } from "node:buffer";
import { ByteReader } from "../bytes/byte-reader.ts";
import { ByteWriter, putVarint } from "../bytes/byte-writer.ts";
import { readText } from "../bytes/text.ts";
import { TextSpan } from "../bytes/text-span.ts";
import type { Row, Value } from "../types/value.ts";
import { EncodedArray } from "./encoded-array.ts";

const [NULL, FALSE, TRUE, WHOLE, DOUBLE, BIG, TEXT, BYTES, ARRAY, MAP] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
export const TAG = { NULL, ARRAY } as const;

/** Tags from here up are the small whole numbers themselves. */
const FIRST_SMALL = 16;

function writeText(out: ByteWriter, tag: number, text: string): void {
  out.byte(tag);
  if (text.length * 3 < 0x80) {
    out.byte(0);
    const start = out.length;
    out.utf8(text);
    out.bytes[start - 1] = out.length - start;
  } else {
    out.unsignedVarint(Buffer.byteLength(text));
    out.utf8(text);
  }
}

/** A number takes no more than this, with its tag. */
export const NUMBER_BYTES = 9;

/** There must be room for it. Gives the position after it. */
export function putNumber(words: DataView, at: number, value: number): number {
  const whole = (value << 1) >> 1;
  if (whole !== value || (whole === 0 && Object.is(value, -0))) {
    words.setInt8(at, DOUBLE);
    words.setFloat64((at + 1) | 0, value);
    return (at + NUMBER_BYTES) | 0;
  }
  const isSmall = whole >= 0 && whole < 256 - FIRST_SMALL;
  words.setInt8(at, isSmall ? FIRST_SMALL + whole : WHOLE);
  return isSmall ? (at + 1) | 0 : putVarint(words, (at + 1) | 0, whole);
}

export type Storable = Value | EncodedArray;

/** Text that is still in a record's bytes is copied from there. */
type Writable = Storable | TextSpan | readonly (Value | TextSpan)[];

/** Small, and not recursive itself, so that it is inlined into loops. */
export function writeValue(out: ByteWriter, value: Writable): void {
  if (value === null) out.byte(NULL);
  else if (typeof value !== "number") writeOther(out, value);
  else {
    out.reserve(NUMBER_BYTES);
    out.length = putNumber(out.words, out.length, value);
  }
}

/** Writes the first `count` of `items`, end to end, and NULL for any that it lacks. */
export function writeItems(out: ByteWriter, items: readonly (Value | TextSpan)[], count: number): void {
  out.reserve(count * NUMBER_BYTES);
  let { words, length: at } = out;
  for (let index = 0; index < count; index++) {
    const item = items[index] ?? null;
    if (item === null) words.setInt8(at++, NULL);
    else if (typeof item === "number") at = putNumber(words, at, item);
    else {
      out.length = at;
      writeOther(out, item);
      out.reserve((count - index) * NUMBER_BYTES);
      ({ words, length: at } = out);
    }
  }
  out.length = at;
}

function writeHead(out: ByteWriter, tag: number, size: number): void {
  out.byte(tag);
  if (size < 0x80) out.byte(size);
  else out.unsignedVarint(size);
}

function writeOther(out: ByteWriter, value: Exclude<Writable, number | null>): void {
  if (typeof value === "string") writeText(out, TEXT, value);
  else if (Array.isArray(value)) {
    writeHead(out, ARRAY, value.length);
    writeItems(out, value, value.length);
  } else if (typeof value === "boolean") out.byte(value ? TRUE : FALSE);
  else writeRare(out, value);
}

function writeRare(out: ByteWriter, value: Writable): void {
  if (value instanceof TextSpan) {
    writeHead(out, TEXT, value.end - value.start);
    out.span(value);
  } else if (value instanceof EncodedArray) {
    writeHead(out, ARRAY, value.count);
    out.copyFrom(value.block.words, value.start, value.end);
  } else if (typeof value === "bigint") writeText(out, BIG, String(value));
  else if (value instanceof Map) {
    writeHead(out, MAP, value.size);
    for (const [key, item] of value) {
      writeValue(out, key);
      writeValue(out, item);
    }
  } else {
    if (!Buffer.isBuffer(value)) throw new TypeError("A function's state holds an object that cannot be stored");
    writeHead(out, BYTES, value.length);
    out.copy(value);
  }
}

/** The result shares no memory with the reader's buffer. */
export function readValue(reader: ByteReader): Value {
  const tag = reader.bytes[reader.at++];
  if (tag >= FIRST_SMALL) return tag - FIRST_SMALL;
  if (tag <= TRUE) return tag === NULL ? null : tag !== FALSE;
  return tag === WHOLE ? reader.varint() : readOther(reader, tag);
}

export function readItems(reader: ByteReader, count: number): Value[] {
  const { bytes } = reader;
  const items: Value[] = new Array(count);
  for (let index = 0; index < count; index++) {
    if (bytes[reader.at] !== NULL) items[index] = readValue(reader);
    else {
      items[index] = null;
      reader.at++;
    }
  }
  return items;
}

/** Apart from `readOther`, which would otherwise allocate this closure's context at every call. */
function readEntries(reader: ByteReader, count: number): Map<Value, Value> {
  return new Map(Array.from({ length: count }, () => [readValue(reader), readValue(reader)]));
}

function readOther(reader: ByteReader, tag: number): Value {
  const { bytes } = reader;
  if (tag === DOUBLE) {
    reader.at += 8;
    return bytes.readDoubleBE(reader.at - 8);
  }
  const size = reader.unsignedVarint();
  if (!(size <= bytes.length)) throw new Error("Stored state is damaged: a value is longer than its record");
  if (tag === ARRAY) return readItems(reader, size);
  if (tag === MAP) return readEntries(reader, size);
  const start = reader.at;
  reader.at += size;
  if (tag === TEXT) return readText(bytes, start, reader.at);
  if (tag === BIG) return BigInt(readText(bytes, start, reader.at));
  if (tag === BYTES) return Buffer.from(bytes.subarray(start, reader.at));
  throw new Error(`Stored state is damaged: it has the unknown tag ${tag}`);
}

/** Whether the bytes at the reader can be the start of a short array that ends by `end`. */
export function startsWithArray({ bytes, at }: ByteReader, end: number): boolean {
  return bytes[at] === ARRAY && bytes[at + 1] < end - at;
}

export function skipValue(reader: ByteReader): void {
  const tag = reader.bytes[reader.at++];
  if (tag >= FIRST_SMALL || tag <= TRUE) return;
  const size = tag === DOUBLE ? 8 : reader.unsignedVarint();
  if (tag === ARRAY || tag === MAP) for (let left = tag === MAP ? 2 * size : size; left > 0; left--) skipValue(reader);
  else if (tag !== WHOLE) reader.at += size;
}

const scratch = new ByteWriter();

export function encodeValue(value: Value): Buffer {
  scratch.length = 0;
  writeValue(scratch, value);
  return scratch.take();
}

export function decodeValue(bytes: Buffer, at = 0): Value {
  return readValue(new ByteReader(bytes, at));
}

/**
 * The value as it would be after being stored. UTF-8 cannot hold half of a surrogate pair, such as SUBSTRING can cut
 * from an emoji, so two texts that differ in memory can be equal once they are read back.
 */
export function asStored(value: Value): Value {
  if (typeof value === "string") return value.toWellFormed();
  return typeof value === "object" && value !== null ? decodeValue(encodeValue(value)) : value;
}

/** A key that a `Map` compares by content. */
export type KeyId = string | number | bigint | boolean;

/** Marks an id that holds encoded bytes, one to a character. Valid text never starts with a lone surrogate. */
const PACKED = "\udc00";

/** Up to this many bytes, an id is made in one piece, and with no call into the runtime. */
const SHORT_ID = 64;
const UNITS_BY_LENGTH = Array.from({ length: SHORT_ID + 1 }, (_, length) =>
  Array.from({ length: length + 1 }, () => PACKED.charCodeAt(0)),
);

/** A single primitive, which most keys are, is its own id. Keys that are stored as the same bytes have the same id. */
export function keyId(key: Row): KeyId {
  if (key.length === 1) {
    const only = key[0];
    if (typeof only === "string") return only.toWellFormed();
    // A whole number may be boxed, and a `Map` hashes that far more slowly. This also turns -0 into 0.
    if (typeof only === "number") return (only | 0) === only ? only | 0 : only;
    if (typeof only !== "object") return only;
  }
  scratch.length = 0;
  writeValue(scratch, key);
  const { bytes, length } = scratch;
  if (length > SHORT_ID) return PACKED + bytes.toString("latin1", 0, length);
  const units = UNITS_BY_LENGTH[length];
  for (let at = 0; at < length; at++) units[at + 1] = bytes[at];
  return String.fromCharCode.apply(null, units);
}

const isPacked = (id: KeyId): id is string => typeof id === "string" && id.charCodeAt(0) === 0xdc00;

const idReader = new ByteReader();

export function keyOfId(id: KeyId): Row {
  if (!isPacked(id)) return [id];
  scratch.length = 0;
  writeKeyId(scratch, id);
  idReader.bytes = scratch.bytes;
  idReader.at = 0;
  return readValue(idReader) as Row;
}

/** Writes the key that `id` stands for. */
export function writeKeyId(out: ByteWriter, id: KeyId): void {
  if (!isPacked(id)) writeValue(out, id);
  else {
    const bytes = out.reserve(id.length);
    for (let at = 1, to = out.length; at < id.length; at++) bytes[to++] = id.charCodeAt(at);
    out.length += id.length - 1;
  }
}

export function readKeyId(reader: ByteReader): KeyId {
  const key = readValue(reader);
  return Array.isArray(key) ? keyId(key) : (key as KeyId);
}
