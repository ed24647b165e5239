import { decimalRangeCheck, divideHalfUp, inRange, scalingUp } from "./arithmetic.ts";
import { asDecimal, wholeDigits } from "./common-type.ts";
import { decimalToDouble, doubleToDecimal, fitDecimal, MAX_DECIMAL_DIGITS, parseDecimal, rescale } from "./decimal.ts";
import { parseDouble } from "./double.ts";
import { type DecimalType, isNumeric, type MapType, type SqlType, type StructType, sameType } from "./sql-type.ts";
import { DAY_MS, parseDate, parseTime, parseTimestamp } from "./time.ts";
import { type Integer, integer, type Value, ValueError } from "./value.ts";
import { valueText } from "./value-text.ts";

/** Takes a value that is not NULL. Throws `ValueError`. */
export type Caster = (value: Value) => Value;

/** A caster that names the one JavaScript type which it is given. */
type TypedCaster = (value: never) => Value;

/** The caster between types whose values look alike, so that generated code can leave it out. */
export const unchanged: Caster = (value) => value;

/** How CAST turns a value of one type into the other; `undefined` if it does not. */
export function caster(from: SqlType, to: SqlType): Caster | undefined {
  return from.kind === "NULL" || sameType(from, to) ? unchanged : (conversion(from, to) as Caster | undefined);
}

/** `true` and `yes`, `false` and `no`, or the start of one of them, in any letter case. */
export function parseBoolean(text: string): boolean | undefined {
  const start = text.trim().toLowerCase();
  if (start === "") return undefined;
  if ("true".startsWith(start) || "yes".startsWith(start)) return true;
  return "false".startsWith(start) || "no".startsWith(start) ? false : undefined;
}

function conversion(from: SqlType, to: SqlType): TypedCaster | undefined {
  if (to.kind === "STRING") return from.kind === "BYTES" ? undefined : (value: Value) => valueText(value, from);
  if (from.kind === "STRING") return fromText(to);
  if (isNumeric(from)) return fromNumber(from, to);
  if (from.kind === "DATE" && to.kind === "TIMESTAMP") return (days: number) => days * DAY_MS;
  if (from.kind === "TIMESTAMP" && to.kind === "DATE") return (ms: number) => Math.floor(ms / DAY_MS);
  if (from.kind === "TIMESTAMP" && to.kind === "TIME") return (ms: number) => ((ms % DAY_MS) + DAY_MS) % DAY_MS;
  if (from.kind === "MAP" && to.kind === "MAP") return mapConversion(from, to);
  if (from.kind === "STRUCT" && to.kind === "STRUCT") return structConversion(from, to);
  if (from.kind !== "ARRAY" || to.kind !== "ARRAY") return undefined;
  const element = nullableCaster(from.element, to.element);
  return element && ((items: Value[]) => items.map(element));
}

function fromText(to: SqlType): TypedCaster | undefined {
  switch (to.kind) {
    case "BOOLEAN":
      return (text: string) => parseBoolean(text) ?? false;
    case "INTEGER":
    case "BIGINT":
      return (text: string) => inRange(parseWhole(text.trim()), to.kind);
    case "DECIMAL":
      return (text: string) => fitDecimal(parseDecimal(text.trim()), to, "half-up");
    case "DOUBLE":
      return parseDouble;
    case "TIME":
      return parseTime;
    case "DATE":
      return parseDate;
    case "TIMESTAMP":
      return parseTimestamp;
    default:
      return undefined;
  }
}

function parseWhole(text: string): Integer {
  if (text.length > MAX_DECIMAL_DIGITS || !/^[+-]?\d+$/.test(text)) throw new ValueError("the text is not an integer");
  return text.length < 16 ? Number(text) + 0 : integer(BigInt(text));
}

function fromNumber(from: SqlType, to: SqlType): TypedCaster | undefined {
  const { scale } = asDecimal(from);
  switch (to.kind) {
    case "DOUBLE":
      if (from.kind === "DECIMAL") return (unscaled: Integer) => decimalToDouble(unscaled, scale);
      return from.kind === "INTEGER" ? unchanged : Number;
    case "INTEGER":
    case "BIGINT":
      if (from.kind === "INTEGER") return unchanged;
      if (from.kind === "DOUBLE") return (value: number) => inRange(truncate(finite(value)), to.kind);
      if (scale === 0) return (value: Integer) => inRange(value, to.kind);
      return (unscaled: Integer) => inRange(rescale(unscaled, scale, 0, "down"), to.kind);
    case "DECIMAL":
      if (from.kind !== "DOUBLE") return decimalConversion(asDecimal(from), to);
      return (value: number) => doubleToDecimal(finite(value), to);
    default:
      return undefined;
  }
}

function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  throw new ValueError("the number is infinite or NaN");
}

function truncate(value: number): Integer {
  // Adding zero turns -0 into 0.
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? Math.trunc(value) + 0 : BigInt(value);
}

function rescaling(fromScale: number, toScale: number): (unscaled: Integer) => Integer {
  if (toScale >= fromScale) return scalingUp(toScale - fromScale);
  const divisor = scalingUp(fromScale - toScale)(1);
  return (unscaled) => divideHalfUp(unscaled, divisor);
}

function decimalConversion(from: DecimalType, to: DecimalType): TypedCaster {
  const convert = rescaling(from.scale, to.scale);
  if (to.scale >= from.scale && wholeDigits(to) >= wholeDigits(from))
    return to.scale === from.scale ? unchanged : convert;
  const check = decimalRangeCheck(to);
  return (unscaled: Integer) => check(convert(unscaled));
}

function nullableCaster(from: SqlType, to: SqlType): Caster | undefined {
  const convert = caster(from, to);
  return convert && ((value) => (value === null ? null : convert(value)));
}

function mapConversion(from: MapType, to: MapType): TypedCaster | undefined {
  const [key, item] = [nullableCaster(from.key, to.key), nullableCaster(from.value, to.value)];
  if (!key || !item) return undefined;
  return (map: Map<Value, Value>) => new Map([...map].map((entry) => [key(entry[0]), item(entry[1])]));
}

/** Fields go by name: one that the source lacks is NULL, and one that the target lacks is dropped. */
function structConversion(from: StructType, to: StructType): TypedCaster | undefined {
  const indexes = new Map(from.fields.map(({ name }, index) => [name, index]));
  const readers: ((struct: Value[]) => Value)[] = [];
  for (const { name, type } of to.fields) {
    const index = indexes.get(name);
    const convert = index === undefined ? unchanged : nullableCaster(from.fields[index].type, type);
    if (!convert) return undefined;
    readers.push(index === undefined ? () => null : (struct) => convert(struct[index]));
  }
  return (struct: Value[]) => readers.map((read) => read(struct));
}
