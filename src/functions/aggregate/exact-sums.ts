import { addIntegers, multiplyIntegers } from "../../types/arithmetic.ts";
import { type Integer, integer } from "../../types/value.ts";
import type { Fold } from "../declare.ts";

/** `digits` × 2^`exponent`. Every finite DOUBLE is one, and their sums and products need no rounding. */
export type Exact = [digits: Integer, exponent: number];

export function exactOf(value: number): Exact {
  let [digits, exponent] = [value, 0];
  for (; !Number.isInteger(digits); exponent -= 16) digits *= 2 ** 16;
  return [Number.isSafeInteger(digits) ? digits + 0 : BigInt(digits), exponent];
}

export function times(left: Exact, right: Exact): Exact {
  return [multiplyIntegers(left[0], right[0]), left[1] + right[1]];
}

function aligned([digits, own]: Exact, exponent: number): Integer {
  return own === exponent ? digits : integer(BigInt(digits) << BigInt(own - exponent));
}

/** `left` + `sign` × `right`. */
export function plus(left: Exact, right: Exact, sign: 1 | -1): Exact {
  const exponent = Math.min(left[1], right[1]);
  const term = aligned(right, exponent);
  return [addIntegers(aligned(left, exponent), sign > 0 ? term : -term), exponent];
}

/** The quotient as a DOUBLE; NaN if the divisor is zero. */
export function ratio(dividend: Exact, divisor: Exact): number {
  if (divisor[0] === 0) return Number.NaN;
  if (dividend[0] === 0) return 0;
  const [top, bottom] = [BigInt(dividend[0]), BigInt(divisor[0])];
  // The integer quotient gets about 128 bits, whatever the sizes of the two.
  const shift = 128 - 4 * (top.toString(16).length - bottom.toString(16).length);
  const digits = Number((top << BigInt(shift)) / bottom);
  const exponent = dividend[1] - divisor[1] - shift;
  // In two steps, as the whole power of two may be out of range where the result is not.
  return digits * 2 ** (exponent >> 1) * 2 ** (exponent - (exponent >> 1));
}

/** Infinities and NaN are counted apart from the sums. NaN counts as both infinities, whose sum it is. */
type State = [rows: number, positiveInfinities: number, negativeInfinities: number, sums: Exact[]];

export type Totals = Readonly<{
  rows: number;
  sums: readonly Exact[];
  /** The sum of the values that are not finite, or 0 if there are none. */
  beyond: number;
}>;

/**
 * Sums terms of a row's DOUBLEs without rounding, so that a row which is taken back leaves no trace. In floating point,
 * a large value that came and went would spoil the result for good.
 *
 * State: a few hundred bits per term for ordinary numbers, and never more than some thousands.
 */
export function exactSums(
  terms: (x: Exact, y: Exact) => Exact[],
  result: (totals: Totals) => number | null,
): Fold<State, number[]> {
  const change = (state: State, sign: 1 | -1, x: number, y = 0): State => {
    state[0] += sign;
    if (Number.isFinite(x) && Number.isFinite(y)) {
      state[3] = terms(exactOf(x), exactOf(y)).map((term, index) => plus(state[3][index], term, sign));
      return state;
    }
    if (x + y !== Number.NEGATIVE_INFINITY) state[1] += sign;
    if (x + y !== Number.POSITIVE_INFINITY) state[2] += sign;
    return state;
  };
  return {
    initial: () => [0, 0, 0, terms(exactOf(0), exactOf(0))],
    add: (state, x, y) => change(state, 1, x, y),
    remove: (state, x, y) => change(state, -1, x, y),
    merge: (earlier, later) => [
      earlier[0] + later[0],
      earlier[1] + later[1],
      earlier[2] + later[2],
      earlier[3].map((sum, index) => plus(sum, later[3][index], 1)),
    ],
    result: ([rows, positive, negative, sums]) =>
      result({ rows, sums, beyond: (positive && Number.POSITIVE_INFINITY) + (negative && Number.NEGATIVE_INFINITY) }),
  };
}

/** n Σxy − Σx Σy, which is n times the sum of the products of the deviations from the means. */
export function comoment(rows: number, x: Exact, y: Exact, products: Exact): Exact {
  return plus(times(exactOf(rows), products), times(x, y), -1);
}
