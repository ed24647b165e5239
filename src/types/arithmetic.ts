import { asDecimal, wholeDigits } from "./common-type.ts";
import { divideRounded, fitDecimal } from "./decimal.ts";
import { type DecimalType, decimalOf, type SqlType } from "./sql-type.ts";
import { fitsBigint, type Integer, integer, ValueError } from "./value.ts";

export type Operator = "+" | "-" | "*" | "/" | "%";
export type ExactOperation = (left: Integer, right: Integer) => Integer;

export function fitsInteger(value: Integer): boolean {
  return typeof value === "number" && (value | 0) === value;
}

/** Gives back a whole number that is in the range of its type, and throws for one that is not. */
export function inRange(value: Integer, kind: "INTEGER" | "BIGINT"): Integer {
  if (kind === "INTEGER" ? fitsInteger(value) : fitsBigint(value)) return value;
  throw new ValueError(`the number is out of the range of ${kind}`);
}

/** Adds whole numbers of any size. */
export function addIntegers(left: Integer, right: Integer): Integer {
  if (typeof left === "number" && typeof right === "number") {
    const sum = left + right;
    if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) return sum;
  }
  return integer(BigInt(left) + BigInt(right));
}

/** Multiplies whole numbers of any size. */
export function multiplyIntegers(left: Integer, right: Integer): Integer {
  if (typeof left === "number" && typeof right === "number") {
    // Adding zero turns -0 into 0.
    const product = left * right + 0;
    if (Math.abs(product) <= Number.MAX_SAFE_INTEGER) return product;
  }
  return integer(BigInt(left) * BigInt(right));
}

/** ksqlDB's type for a DECIMAL result. It holds every result, so DECIMAL arithmetic never overflows. */
export function decimalResultType(operator: Operator, left: DecimalType, right: DecimalType): DecimalType {
  const scale = Math.max(left.scale, right.scale);
  switch (operator) {
    case "+":
    case "-":
      return decimalOf(Math.max(wholeDigits(left), wholeDigits(right)) + scale + 1, scale);
    case "*":
      return decimalOf(left.precision + right.precision + 1, left.scale + right.scale);
    case "%":
      return decimalOf(Math.min(wholeDigits(left), wholeDigits(right)) + scale, scale);
    case "/": {
      const quotientScale = Math.max(6, left.scale + right.precision + 1);
      return decimalOf(wholeDigits(left) + right.scale + quotientScale, quotientScale);
    }
  }
}

function nonZero(divisor: Integer): bigint {
  if (divisor === 0) throw new ValueError("division by zero");
  return BigInt(divisor);
}

const UNBOUNDED: Readonly<Record<Operator, ExactOperation>> = {
  "+": addIntegers,
  "-": (left, right) => addIntegers(left, -right),
  "*": multiplyIntegers,
  "/": (left, right) => integer(BigInt(left) / nonZero(right)),
  "%": (left, right) => integer(BigInt(left) % nonZero(right)),
};

/** An operation on INTEGERs, BIGINTs or unscaled DECIMALs, other than DECIMAL division. Throws on overflow. */
export function exactOperation(operator: Operator, { kind }: SqlType): ExactOperation {
  const operation = UNBOUNDED[operator];
  if (kind !== "INTEGER" && kind !== "BIGINT") return operation;
  return (left, right) => inRange(operation(left, right), kind);
}

/** Multiplies whole numbers by 10^`digits`. The power is worked out once, as it costs more than the product. */
export function scalingUp(digits: number): (value: Integer) => Integer {
  const exactFactor = 10n ** BigInt(digits);
  const factor = Number(exactFactor);
  return (value) =>
    typeof value === "number" && Math.abs(value * factor) <= Number.MAX_SAFE_INTEGER
      ? value * factor
      : integer(BigInt(value) * exactFactor);
}

/** Like `inRange`, for the unscaled values of a DECIMAL type. */
export function decimalRangeCheck(type: DecimalType): (unscaled: Integer) => Integer {
  const limit = Number(`1e${type.precision}`);
  return (unscaled) =>
    typeof unscaled === "number" && Math.abs(unscaled) < limit
      ? unscaled
      : fitDecimal({ unscaled, scale: type.scale }, type, "exact");
}

/** Divides whole numbers, rounding ties away from zero. */
export function divideHalfUp(dividend: Integer, divisor: Integer): Integer {
  if (typeof dividend !== "number" || typeof divisor !== "number" || divisor === 0) {
    return integer(divideRounded(BigInt(dividend), nonZero(divisor), "half-up"));
  }
  const remainder = dividend % divisor;
  const away = 2 * Math.abs(remainder) >= Math.abs(divisor) ? Math.sign(dividend) * Math.sign(divisor) : 0;
  return (dividend - remainder) / divisor + away;
}

/** Divides unscaled DECIMALs, rounding to the scale of `result`. */
export function decimalDivision(left: SqlType, right: SqlType, result: DecimalType): ExactOperation {
  const scaleUp = scalingUp(result.scale + asDecimal(right).scale - asDecimal(left).scale);
  return (dividend, divisor) => divideHalfUp(scaleUp(dividend), divisor);
}
