/** What values take on V8's heap, with 64-bit pointers. The memory budget rests on these estimates. */

import type { Value } from "../types/value.ts";
import { EncodedArray } from "./encoded-array.ts";
import type { Storable } from "./value-codec.ts";

const [SLOT, STRING_HEADER, BOXED_NUMBER, ARRAY_HEADERS, BUFFER_HEADERS, MAP_HEADERS, MAP_SLOT] = [
  8, 24, 16, 48, 200, 200, 48,
];

export function heapBytes(value: Storable | undefined): number {
  if (typeof value === "number") return (value | 0) === value ? 0 : BOXED_NUMBER;
  // Most text takes one byte a character, and some takes two.
  if (typeof value === "string") return STRING_HEADER + value.length + (value.length >> 2);
  if (typeof value !== "object" || value === null) return typeof value === "bigint" ? 2 * BOXED_NUMBER : 0;
  return nestedBytes(value);
}

function nestedBytes(value: Value[] | Map<Value, Value> | Buffer | EncodedArray): number {
  let bytes = 0;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) bytes += heapBytes(value[index]);
    return bytes + ARRAY_HEADERS + SLOT * value.length;
  }
  // A block has a rest that nothing fitted into, and stays until the last of its arrays goes.
  if (value instanceof EncodedArray) return 2 * ARRAY_HEADERS + value.takenBytes + (value.takenBytes >> 1);
  if (!(value instanceof Map)) return BUFFER_HEADERS + value.length;
  for (const [key, item] of value) bytes += MAP_SLOT + heapBytes(key) + heapBytes(item);
  return bytes + MAP_HEADERS;
}
