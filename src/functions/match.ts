import { asDecimal, comparisonType, isTemporal, wideningSteps } from "../types/common-type.ts";
import { arrayOf, BIGINT, mapOf, NULL_TYPE, type SqlType, sameType } from "../types/sql-type.ts";
import type { Pattern } from "./pattern.ts";

/** The type that each variable of an overload stands for. */
export type Bindings = Map<string, SqlType>;

/** Reading a time from text costs more than any widening of a number. */
const TEXT_TO_TIME_COST = 4;

/** Widens the variables in `pattern` so that they hold their part of `type`, where they can. */
export function bindVariables(pattern: Pattern, type: SqlType, bindings: Bindings): void {
  if (pattern.kind === "variable") {
    const bound = bindings.get(pattern.name) ?? NULL_TYPE;
    bindings.set(pattern.name, comparisonType(bound, type) ?? bound);
  } else if (pattern.kind === "ARRAY" && type.kind === "ARRAY") {
    bindVariables(pattern.element, type.element, bindings);
  } else if (pattern.kind === "MAP" && type.kind === "MAP") {
    bindVariables(pattern.key, type.key, bindings);
    bindVariables(pattern.value, type.value, bindings);
  }
}

/** The type that `pattern` stands for. What is left open comes from `given`, the argument's own type. */
export function instantiate(pattern: Pattern, bindings: Bindings, given: SqlType = NULL_TYPE): SqlType {
  switch (pattern.kind) {
    case "variable":
      return bindings.get(pattern.name) ?? NULL_TYPE;
    case "any":
      return given;
    case "anyDecimal":
      return asDecimal(given);
    case "timeUnit":
      return BIGINT;
    case "lambda":
      return instantiate(pattern.result, bindings, given);
    case "ARRAY":
      return arrayOf(instantiate(pattern.element, bindings, given.kind === "ARRAY" ? given.element : NULL_TYPE));
    case "MAP": {
      const [key, value] = given.kind === "MAP" ? [given.key, given.value] : [];
      return mapOf(instantiate(pattern.key, bindings, key), instantiate(pattern.value, bindings, value));
    }
    default:
      return pattern;
  }
}

/** How far an argument is from a parameter's type: 0 if it needs no cast, `Infinity` if no implicit cast will do. */
export function castCost(from: SqlType, to: SqlType): number {
  if (from.kind === "NULL" || sameType(from, to)) return 0;
  if (from.kind === "STRING" && isTemporal(to)) return TEXT_TO_TIME_COST;
  if (from.kind === "DATE" && to.kind === "TIMESTAMP") return 1;
  if (from.kind === "ARRAY" && to.kind === "ARRAY") return castCost(from.element, to.element);
  if (from.kind === "MAP" && to.kind === "MAP") return castCost(from.key, to.key) + castCost(from.value, to.value);
  if (from.kind === "STRUCT" && to.kind === "STRUCT") {
    const targets = new Map(to.fields.map(({ name, type }) => [name, type]));
    return from.fields.reduce((cost, { name, type }) => cost + castCost(type, targets.get(name) ?? NULL_TYPE), 1);
  }
  if (from.kind === "DECIMAL" && to.kind === "DECIMAL") return to.scale < from.scale ? Number.POSITIVE_INFINITY : 1;
  return wideningSteps(from.kind, to.kind) ?? Number.POSITIVE_INFINITY;
}
