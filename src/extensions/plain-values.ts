/** SQL values as users' code sees them: rows are objects, and no number loses a digit. */
import { fitWhole, inField, scalarFromText, WHOLE_RANGES } from "../formats/scalar-text.ts";
import { decimalText } from "../types/decimal.ts";
import { type Field, type SqlType, typeText } from "../types/sql-type.ts";
import { dateText, exactTimeText } from "../types/time.ts";
import { type Integer, integer, type Row, type Value, ValueError } from "../types/value.ts";

export type PlainRow = Record<string, unknown>;

function toPlain(value: Value, type: SqlType): unknown {
  if (value === null) return null;
  switch (type.kind) {
    case "BIGINT":
      return BigInt(value as Integer);
    case "DECIMAL":
      return decimalText(value as Integer, type.scale);
    case "TIMESTAMP":
      return new Date(value as number);
    case "DATE":
      return dateText(value as number);
    case "TIME":
      return exactTimeText(value as number);
    case "BYTES":
      return Buffer.from(value as Buffer);
    case "ARRAY":
      return (value as Value[]).map((item) => toPlain(item, type.element));
    case "MAP":
      return new Map(
        Array.from(value as Map<Value, Value>, ([key, item]) => [toPlain(key, type.key), toPlain(item, type.value)]),
      );
    case "STRUCT":
      return toPlainRow(value as Row, type.fields);
    default:
      return value;
  }
}

/** Shares nothing with `row`. Properties are defined and not assigned, so `__proto__` is a name like any other. */
export function toPlainRow(row: readonly Value[], fields: readonly Field[]): PlainRow {
  return Object.fromEntries(fields.map(({ name, type }, index) => [name, toPlain(row[index] ?? null, type)]));
}

/** Names what kind of thing was given, and none of its contents. */
export function misfit(given: unknown, wanted: string): ValueError {
  const kind = typeof given === "object" && given ? (given.constructor?.name ?? "object") : typeof given;
  return new ValueError(`expected ${wanted}, and got ${given === null ? "null" : `a JavaScript ${kind}`}`);
}

/** A whole number in its one form, if `given` is one that has lost no digit. */
export function exactInteger(given: unknown): Integer | undefined {
  if (typeof given === "bigint") return integer(given);
  return Number.isSafeInteger(given) ? (given as number) + 0 : undefined;
}

/** Half a surrogate pair has no UTF-8, so it is replaced now and not only once it has been stored. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

export function isRecord(given: unknown): given is PlainRow {
  return Object.prototype.toString.call(given) === "[object Object]";
}

function fromPresent(given: unknown, type: SqlType): Value | undefined {
  if (type.kind in WHOLE_RANGES) {
    if (typeof given === "string") return scalarFromText(given, type);
    const whole = exactInteger(given instanceof Date && type.kind === "TIMESTAMP" ? given.getTime() : given);
    if (whole === undefined && typeof given === "number") throw new ValueError("the number is not a safe integer");
    return whole === undefined ? undefined : fitWhole(whole, type);
  }
  switch (type.kind) {
    case "BOOLEAN":
      return typeof given === "boolean" ? given : undefined;
    case "DOUBLE":
      return typeof given === "number" ? given : undefined;
    case "STRING":
      return typeof given === "string" ? wellFormed(given) : undefined;
    case "DECIMAL":
      return ["string", "number", "bigint"].includes(typeof given) ? scalarFromText(String(given), type) : undefined;
    case "BYTES":
      return given instanceof Uint8Array ? Buffer.from(given) : undefined;
    case "ARRAY":
      return Array.isArray(given) ? Array.from(given, (item) => fromPlain(item, type.element)) : undefined;
    case "MAP": {
      const entries = given instanceof Map ? [...given] : isRecord(given) ? Object.entries(given) : undefined;
      return entries && new Map(entries.map(([key, item]) => [fromPlain(key, type.key), fromPlain(item, type.value)]));
    }
    case "STRUCT":
      return fromPlainRow(given, type.fields);
    default:
      return undefined;
  }
}

/** Shares nothing with `given`. Throws `ValueError` unless `type` holds it exactly. */
export function fromPlain(given: unknown, type: SqlType): Value {
  const value = given === null || given === undefined ? null : fromPresent(given, type);
  if (value === undefined) throw misfit(given, typeText(type));
  return value;
}

/** A property goes to the field of its own name, or else of that name in upper case. A field without one is NULL. */
export function fromPlainRow(given: unknown, fields: readonly Field[]): Row {
  if (!isRecord(given)) throw misfit(given, "an object");
  let folded: Map<string, unknown> | undefined;
  const find = (name: string): unknown => {
    if (Object.hasOwn(given, name)) return given[name];
    folded ??= new Map(
      Object.entries(given)
        .filter(([written]) => !fields.some((field) => field.name === written))
        .map(([written, item]) => [written.toUpperCase(), item]),
    );
    return folded.get(name);
  };
  return fields.map(({ name, type }) => {
    try {
      return fromPlain(find(name), type);
    } catch (error) {
      throw inField(name, error);
    }
  });
}
