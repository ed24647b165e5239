import type { DecimalType } from "./sql-type.ts";
import { type Integer, integer, ValueError } from "./value.ts";

/** A decimal number that carries its own scale: `unscaled` × 10^-`scale`. */
export type ScaledInteger = Readonly<{ unscaled: Integer; scale: number }>;

/** `exact` refuses to drop a digit that is not zero. `half-up` rounds ties away from zero. */
export type Rounding = "exact" | "half-up" | "down" | "floor" | "ceiling";

/** Far beyond any DOUBLE, and small enough that a hostile exponent costs nothing. */
export const MAX_DECIMAL_DIGITS = 1000;

/** 10^0 to 10^15. Every whole number below the last is safe, and `**` is a slow call. */
const SAFE_POWERS = Array.from({ length: 16 }, (_, digits) => Number(`1e${digits}`));

const DECIMAL_TEXT = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

/** Reads `12.50` or `1e-3` exactly; the scale is never negative. */
export function parseDecimal(text: string): ScaledInteger {
  const match = DECIMAL_TEXT.exec(text);
  if (!match) throw new ValueError("the text is not a number");
  const [, sign, whole, fraction = "", exponent = "0"] = match;
  const scale = fraction.length - Number(exponent);
  if (Math.max(whole.length + fraction.length, Math.abs(scale)) > MAX_DECIMAL_DIGITS) {
    throw new ValueError(`the number has more than ${MAX_DECIMAL_DIGITS} digits`);
  }
  const digits = BigInt(sign + whole + fraction);
  return scale < 0 ? { unscaled: rescale(digits, scale, 0, "exact"), scale: 0 } : { unscaled: integer(digits), scale };
}

export function divideRounded(dividend: bigint, divisor: bigint, rounding: Rounding): bigint {
  const quotient = dividend / divisor;
  const remainder = dividend % divisor;
  if (remainder === 0n) return quotient;
  const away = dividend < 0n !== divisor < 0n ? -1n : 1n;
  switch (rounding) {
    case "exact":
      throw new ValueError("the number has more fraction digits than its type");
    case "down":
      return quotient;
    case "floor":
      return away < 0n ? quotient + away : quotient;
    case "ceiling":
      return away > 0n ? quotient + away : quotient;
    case "half-up":
      return 4n * remainder * remainder >= divisor * divisor ? quotient + away : quotient;
  }
}

export function rescale(unscaled: Integer, fromScale: number, toScale: number, rounding: Rounding): Integer {
  if (toScale < fromScale)
    return integer(divideRounded(BigInt(unscaled), 10n ** BigInt(fromScale - toScale), rounding));
  if (typeof unscaled === "number" && toScale - fromScale < SAFE_POWERS.length) {
    const widened = unscaled * SAFE_POWERS[toScale - fromScale];
    if (Number.isSafeInteger(widened)) return widened;
  }
  return integer(BigInt(unscaled) * 10n ** BigInt(toScale - fromScale));
}

export function digitCount(unscaled: Integer): number {
  return String(unscaled < 0 ? -unscaled : unscaled).length;
}

/** The number as a value of `type`. Throws if its whole part does not fit. */
export function fitDecimal(number: ScaledInteger, type: DecimalType, rounding: Rounding): Integer {
  const unscaled = rescale(number.unscaled, number.scale, type.scale, rounding);
  const sureLimit = SAFE_POWERS[Math.min(type.precision, SAFE_POWERS.length - 1)];
  if (typeof unscaled === "number" && Math.abs(unscaled) < sureLimit) return unscaled;
  if (digitCount(unscaled) <= type.precision) return unscaled;
  throw new ValueError(`the number does not fit DECIMAL(${type.precision}, ${type.scale})`);
}

/** Rounds the digits that a finite double prints as, so that 1.005 gives 1.01 although it is stored as a little less. */
export function doubleToDecimal(value: number, type: DecimalType): Integer {
  const { scale } = type;
  const scaled = scale < SAFE_POWERS.length ? value * SAFE_POWERS[scale] : Number.NaN;
  const nearest = Math.round(scaled) + 0;
  // At this size the product is within 0.001 of those digits, so they matter only close to a tie.
  const isSure = Math.abs(scaled) < 1e11 && Math.abs(scaled - nearest) < 0.499;
  return fitDecimal(isSure ? { unscaled: nearest, scale } : parseDecimal(String(value)), type, "half-up");
}

/** Plain text with every digit of the scale and no exponent. */
export function decimalText(unscaled: Integer, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export function decimalToDouble(unscaled: Integer, scale: number): number {
  return typeof unscaled === "number" && scale < SAFE_POWERS.length
    ? unscaled / SAFE_POWERS[scale]
    : Number(decimalText(unscaled, scale));
}
