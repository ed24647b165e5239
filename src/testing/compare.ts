/** When two JSON values count as equal. A column's type, where it is known, says how its numbers compare. */
import { parseDecimal } from "../types/decimal.ts";
import { type Json, JsonNumber, jsonText } from "../types/json.ts";
import type { SqlType } from "../types/sql-type.ts";

const DOUBLE_TOLERANCE = 1e-6;
const NUMBER_TEXT = /^-?\d+(\.\d+)?(e[+-]?\d{1,3})?$/i;

function numberText(json: Json, takesStrings: boolean): string | undefined {
  if (json instanceof JsonNumber) return json.text;
  return takesStrings && typeof json === "string" && NUMBER_TEXT.test(json) ? json : undefined;
}

function isSameScalar(expected: Json, actual: Json, type: SqlType | undefined): boolean {
  const isDecimal = type?.kind === "DECIMAL";
  const [wanted, found] = [numberText(expected, isDecimal), numberText(actual, isDecimal)];
  if (wanted === undefined || found === undefined) return expected === actual;
  if (type?.kind === "DOUBLE") return Math.abs(Number(wanted) - Number(found)) <= DOUBLE_TOLERANCE;
  const [left, right] = [parseDecimal(wanted), parseDecimal(found)];
  if (isDecimal) return left.scale === right.scale && left.unscaled === right.unscaled;
  return BigInt(left.unscaled) * 10n ** BigInt(right.scale) === BigInt(right.unscaled) * 10n ** BigInt(left.scale);
}

function memberType(type: SqlType | undefined, name: string | number): SqlType | undefined {
  if (type?.kind === "ARRAY") return type.element;
  if (type?.kind === "MAP") return type.value;
  if (type?.kind !== "STRUCT") return undefined;
  return (typeof name === "number" ? type.fields[name] : type.fields.find((field) => field.name === name))?.type;
}

/**
 * The first place where `actual` is not `expected`, in words; undefined if there is none.
 * A STRUCT type also describes an array of its fields. With `allowsMore`, objects may have further fields.
 */
export function difference(
  path: string,
  expected: Json,
  actual: Json,
  type?: SqlType,
  allowsMore = false,
): string | undefined {
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    return expected
      .map((item, index) => difference(`${path}[${index}]`, item, actual[index], memberType(type, index), allowsMore))
      .find((found) => found);
  }
  if (!(expected instanceof Map && actual instanceof Map)) {
    if (isSameScalar(expected, actual, type)) return undefined;
    return `${path}: expected ${jsonText(expected)}, got ${jsonText(actual)}`;
  }
  const unmatched = new Map(actual);
  for (const [written, item] of expected) {
    const name = actual.has(written) ? written : written.toUpperCase();
    const found = unmatched.get(name);
    if (found === undefined) return `${path}.${written}: expected ${jsonText(item)}, but there is no such field`;
    const problem = difference(`${path}.${name}`, item, found, memberType(type, name), allowsMore);
    if (problem) return problem;
    unmatched.delete(name);
  }
  const [extra] = unmatched;
  return extra && !allowsMore ? `${path}.${extra[0]}: expected no such field, got ${jsonText(extra[1])}` : undefined;
}
