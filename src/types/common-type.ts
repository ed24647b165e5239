import { arrayOf, type DecimalType, decimalOf, isNumeric, mapOf, type SqlType, structOf } from "./sql-type.ts";

const NUMERIC_WIDTH: readonly SqlType["kind"][] = ["INTEGER", "BIGINT", "DECIMAL", "DOUBLE"];

/** The steps from one kind of number to a wider one; `undefined` if `to` is narrower, or either is no number. */
export function wideningSteps(from: SqlType["kind"], to: SqlType["kind"]): number | undefined {
  const [start, end] = [NUMERIC_WIDTH.indexOf(from), NUMERIC_WIDTH.indexOf(to)];
  return start >= 0 && end >= start ? end - start : undefined;
}

/** The least DECIMAL that holds every value of an INTEGER, BIGINT or DECIMAL. */
export function asDecimal(type: SqlType): DecimalType {
  if (type.kind === "DECIMAL") return type;
  return decimalOf(type.kind === "BIGINT" ? 19 : 10, 0);
}

export function wholeDigits(type: DecimalType): number {
  return type.precision - type.scale;
}

export function isTemporal(type: SqlType): boolean {
  return type.kind === "TIME" || type.kind === "DATE" || type.kind === "TIMESTAMP";
}

export function isNested(type: SqlType): boolean {
  return type.kind === "ARRAY" || type.kind === "MAP" || type.kind === "STRUCT";
}

/** Whether JavaScript's `===`, and so its `Set` and `Map`, can tell equal values of the type. */
export function hasPrimitiveValues(type: SqlType): boolean {
  return type.kind !== "BYTES" && !isNested(type);
}

/** The narrowest type to which both can be widened. Two structs give one with the fields of both. */
export function commonType(left: SqlType, right: SqlType): SqlType | undefined {
  if (left.kind === "NULL") return right;
  if (right.kind === "NULL") return left;
  if (isNumeric(left) && isNumeric(right)) return commonNumber(left, right);
  if (left.kind === "DATE" && right.kind === "TIMESTAMP") return right;
  if (left.kind === "TIMESTAMP" && right.kind === "DATE") return left;
  if (left.kind === "ARRAY" && right.kind === "ARRAY") {
    const element = commonType(left.element, right.element);
    return element && arrayOf(element);
  }
  if (left.kind === "MAP" && right.kind === "MAP") {
    const [key, value] = [commonType(left.key, right.key), commonType(left.value, right.value)];
    return key && value && mapOf(key, value);
  }
  if (left.kind === "STRUCT" && right.kind === "STRUCT") {
    const fields = new Map<string, SqlType>();
    for (const { name, type } of [...left.fields, ...right.fields]) {
      const earlier = fields.get(name);
      const common = earlier ? commonType(earlier, type) : type;
      if (!common) return undefined;
      fields.set(name, common);
    }
    return structOf([...fields].map(([name, type]) => ({ name, type })));
  }
  return left.kind === right.kind ? left : undefined;
}

function commonNumber(left: SqlType, right: SqlType): SqlType {
  const wider = wideningSteps(left.kind, right.kind) === undefined ? left : right;
  if (wider.kind !== "DECIMAL") return wider;
  const [first, second] = [asDecimal(left), asDecimal(right)];
  const scale = Math.max(first.scale, second.scale);
  return decimalOf(Math.max(wholeDigits(first), wholeDigits(second)) + scale, scale);
}

/** The type in which two values are compared: their common type, or that of a time which the other gives as text. */
export function comparisonType(left: SqlType, right: SqlType): SqlType | undefined {
  if (left.kind === "STRING" && isTemporal(right)) return right;
  return right.kind === "STRING" && isTemporal(left) ? left : commonType(left, right);
}
