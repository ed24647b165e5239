/** Checks on what users' functions give in the engine's own representation, which `Value` describes. */
import { fitWhole, WHOLE_RANGES } from "../formats/scalar-text.ts";
import { fitDecimal } from "../types/decimal.ts";
import { type SqlType, typeText } from "../types/sql-type.ts";
import type { Value } from "../types/value.ts";
import { exactInteger, fromPlain, misfit } from "./plain-values.ts";

/** Keeps the check of a growing state from costing more with each row. The state's encoder refuses what it misses. */
const MAX_CHECKED_STATE_VALUES = 256;

function checkedPresent(given: unknown, type: SqlType): Value | undefined {
  if (type.kind in WHOLE_RANGES || type.kind === "DECIMAL") {
    const whole = exactInteger(given);
    if (whole === undefined) return undefined;
    return type.kind === "DECIMAL"
      ? fitDecimal({ unscaled: whole, scale: type.scale }, type, "exact")
      : fitWhole(whole, type);
  }
  switch (type.kind) {
    case "ARRAY":
      return Array.isArray(given) ? Array.from(given, (item) => checkedValue(item, type.element)) : undefined;
    case "MAP":
      if (!(given instanceof Map)) return undefined;
      return new Map(Array.from(given, ([key, item]) => [checkedValue(key, type.key), checkedValue(item, type.value)]));
    case "STRUCT":
      if (!Array.isArray(given) || given.length !== type.fields.length) return undefined;
      return type.fields.map((field, index) => checkedValue(given[index], field.type));
    default:
      return fromPlain(given, type);
  }
}

/** A copy of `given`, which its maker can no longer change. Throws `ValueError` unless it is of `type`. */
export function checkedValue(given: unknown, type: SqlType): Value {
  const value = given === null || given === undefined ? null : checkedPresent(given, type);
  if (value === undefined) throw misfit(given, typeText(type));
  return value;
}

/** Other columns and stored state share an argument, so code that sorts it in place must get its own. */
export function copyOf(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [copyOf(key), copyOf(item)]));
  return Buffer.from(value);
}

/** Throws `ValueError` for a part of an aggregate's state that cannot be stored. Arrays are checked from their end. */
export function checkStorable(state: unknown): void {
  let budget = MAX_CHECKED_STATE_VALUES;
  const visit = (part: unknown): void => {
    budget--;
    if (Array.isArray(part)) {
      for (let index = part.length - 1; index >= 0 && budget > 0; index--) visit(part[index]);
    } else if (part instanceof Map) {
      for (const entry of part) {
        if (budget <= 0) break;
        visit(entry);
      }
    } else if (!(part === null || Buffer.isBuffer(part) || /^(number|bigint|string|boolean)$/.test(typeof part))) {
      throw misfit(part, "a state of numbers, strings, booleans, nulls, Buffers, arrays and Maps");
    }
  };
  visit(state);
}
