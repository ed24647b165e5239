import { wordsOf } from "./words.ts";

/** Every power of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/**
 * Reads the usual numbers of text formats, such as `-12.50`, straight from `bytes[at, end)`.
 *
 * A method gives `undefined` and stays in place for any number that it cannot read exactly, and for one with an
 * exponent or a leading zero, so that its caller can take a general path.
 */
export class PlainNumberReader {
  bytes: Buffer = Buffer.alloc(0);
  /** The same memory as `bytes`, for reading several bytes at once. */
  words = wordsOf(this.bytes);
  at = 0;
  end = 0;
  private scale = 0;
  private numberEnd = 0;

  open(bytes: Buffer, start: number, end: number): void {
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.words = wordsOf(bytes);
    }
    this.at = start;
    this.end = end;
  }

  whole(least: number, most: number): number | undefined {
    const value = this.unscaled() + 0; // Adding zero turns -0 into 0.
    if (this.scale !== 0 || !(value >= least && value <= most)) return undefined;
    this.at = this.numberEnd;
    return value;
  }

  /** Both sides of the division are exact, so the quotient is correctly rounded. */
  double(): number | undefined {
    const unscaled = this.unscaled();
    if (this.scale >= POWERS_OF_TEN.length || !(Math.abs(unscaled) <= Number.MAX_SAFE_INTEGER)) return undefined;
    this.at = this.numberEnd;
    return unscaled / POWERS_OF_TEN[this.scale];
  }

  /** The number × 10^`scale`, if that is whole and no further from zero than `most`. */
  decimal(scale: number, most: number): number | undefined {
    const value = this.unscaled() * (POWERS_OF_TEN[scale - this.scale] ?? Number.NaN) + 0;
    if (!(Math.abs(value) <= most)) return undefined;
    this.at = this.numberEnd;
    return value;
  }

  /** The digits as one integer, exact if it is safe, or NaN. Sets `scale` and `numberEnd`. */
  private unscaled(): number {
    const { bytes, words, end } = this;
    let at = this.at;
    const negative = bytes[at] === 0x2d;
    if (negative) at++;
    const first = at;
    let value = 0;
    for (; at + 4 <= end; at += 4) {
      const word = words.getInt32(at, true);
      const digits = (word - 0x30303030) | 0;
      if (((digits | (word + 0x46464646)) & 0x80808080) !== 0) break;
      const pairs = (Math.imul(digits, 10) + (digits >> 8)) & 0x00ff00ff;
      value = value * 10_000 + ((pairs & 0xff) * 100 + (pairs >> 16));
    }
    let point = -1;
    for (; at < end; at++) {
      const digit = bytes[at] - 0x30;
      if (digit >= 0 && digit <= 9) value = value * 10 + digit;
      else if (digit === -2 && point < 0) point = at;
      else if ((bytes[at] | 0x20) === 0x65) return Number.NaN;
      else break;
    }
    const wholeDigits = (point < 0 ? at : point) - first;
    if (wholeDigits === 0 || point === at - 1 || (wholeDigits > 1 && bytes[first] === 0x30)) return Number.NaN;
    this.scale = point < 0 ? 0 : at - point - 1;
    this.numberEnd = at;
    return negative ? -value : value;
  }
}
