/** Hashes of keys and values that are equal whenever their meaning is, made without building an object. */
const [QUOTE, BACKSLASH, COMMA, CLOSING_BRACE, LETTER_N, ZERO] = Buffer.from('"\\,}n0');
const LOWER_CASE_BIT = 0x20;
const FNV_PRIME = 0x01000193;

const double = new Float64Array(1);
const doubleBytes = Buffer.from(double.buffer);

export function hashBytes(bytes: Buffer, start: number, end: number, seed: number): number {
  let hash = seed;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], FNV_PRIME);
  return scramble(hash);
}

function scramble(hash: number): number {
  const mixed = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return mixed ^ (mixed >>> 13);
}

function numberAt(bytes: Buffer, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return Number(bytes.toString("latin1", start, end));
    value = value * 10 + digit;
  }
  return value;
}

/** For a flat object with no spaces. The order of fields, the case of names and the spelling of numbers play no part. */
export function hashJson(bytes: Buffer, start: number, end: number, seed: number): number {
  let sum = 0;
  for (let at = start + 2; at < end; at += 2) {
    let hash = seed;
    for (; at < end && bytes[at] !== QUOTE; at++) hash = Math.imul(hash ^ (bytes[at] | LOWER_CASE_BIT), FNV_PRIME);
    at += 2;
    const valueStart = at;
    if (bytes[at] === QUOTE) {
      for (at++; at < end && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
      at++;
    } else while (at < end && bytes[at] !== COMMA && bytes[at] !== CLOSING_BRACE) at++;
    if (bytes[valueStart] === QUOTE || bytes[valueStart] === LETTER_N) hash = hashBytes(bytes, valueStart, at, hash);
    else {
      double[0] = numberAt(bytes, valueStart, at);
      hash = hashBytes(doubleBytes, 0, 8, hash);
    }
    sum = (sum + hash) | 0;
  }
  return scramble(sum);
}
