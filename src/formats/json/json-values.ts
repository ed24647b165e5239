import { parseDecimal, type Rounding, rescale } from "../../types/decimal.ts";
import { type Json, JsonNumber, jsonText, parseJson } from "../../types/json.ts";
import { type Field, type SqlType, typeText } from "../../types/sql-type.ts";
import { type Value, ValueError } from "../../types/value.ts";
import { fitWhole, inField, scalarFromText, WHOLE_RANGES } from "../scalar-text.ts";

type Present = Exclude<Json, null>;

const SAFE_WHOLE = /^(?:0|-?[1-9]\d{0,14})$/;

/** Where the JSON of records and the JSON of requests differ. */
export type JsonDialect = Readonly<{
  /** Reads a type that is no ARRAY, MAP or STRUCT. Gives `undefined` if it never takes this kind of JSON. */
  scalar(json: Present, type: SqlType): Value | undefined;
  /** The field that a name stands for when no name in the object is exactly that field's. */
  foldName(name: string): string;
}>;

function kindOf(json: Present): string {
  if (json instanceof JsonNumber) return "number";
  if (json instanceof Map) return "object";
  return Array.isArray(json) ? "array" : typeof json;
}

/** A key that has no plain text form is written as its JSON. */
function convertKey(key: string, type: SqlType, dialect: JsonDialect): Value {
  const isJson = type.kind === "BOOLEAN" || type.kind === "ARRAY" || type.kind === "MAP" || type.kind === "STRUCT";
  return isJson ? convertJson(parseJson(key), type, dialect) : scalarFromText(key, type);
}

function convertPresent(json: Present, type: SqlType, dialect: JsonDialect): Value | undefined {
  switch (type.kind) {
    case "ARRAY":
      return Array.isArray(json) ? json.map((item) => convertJson(item, type.element, dialect)) : undefined;
    case "MAP":
      if (!(json instanceof Map)) return undefined;
      return new Map(
        Array.from(json, ([key, item]) => [convertKey(key, type.key, dialect), convertJson(item, type.value, dialect)]),
      );
    case "STRUCT":
      return json instanceof Map ? convertFields(json, type.fields, dialect) : undefined;
    case "BOOLEAN":
      return typeof json === "boolean" ? json : undefined;
    default:
      return dialect.scalar(json, type);
  }
}

function convertFields(members: Map<string, Json>, fields: readonly Field[], dialect: JsonDialect): Value[] {
  let folded: Map<string, Json> | undefined;
  return fields.map(({ name, type }) => {
    try {
      if (members.has(name)) return convertJson(members.get(name) ?? null, type, dialect);
      folded ??= new Map(Array.from(members, ([written, member]) => [dialect.foldName(written), member]));
      return convertJson(folded.get(name) ?? null, type, dialect);
    } catch (error) {
      throw inField(name, error);
    }
  });
}

export function convertJson(json: Json, type: SqlType, dialect: JsonDialect): Value {
  const value = json === null ? null : convertPresent(json, type, dialect);
  if (value !== undefined) return value;
  const expected = type.kind === "STRUCT" ? "an object" : typeText(type);
  throw new ValueError(`expected ${expected}, not a JSON ${kindOf(json as Present)}`);
}

/** Reads a JSON number as a numeric or time type. `rounding` says what becomes of a fraction in a whole type. */
export function convertNumber({ text }: JsonNumber, type: SqlType, rounding: Rounding): Value | undefined {
  if (type.kind === "DOUBLE" || type.kind === "DECIMAL") return scalarFromText(text, type);
  if (!(type.kind in WHOLE_RANGES)) return undefined;
  if (SAFE_WHOLE.test(text)) return fitWhole(Number(text), type);
  const { unscaled, scale } = parseDecimal(text);
  return fitWhole(rescale(unscaled, scale, 0, rounding), type);
}

/** What ksqlDB makes of any JSON in a STRING column. */
function looseText(json: Json): string {
  if (typeof json === "string") return json;
  return Array.isArray(json) ? `[${json.map(looseText).join(", ")}]` : jsonText(json);
}

/** How the JSON format reads records. */
export const RECORD_DIALECT: JsonDialect = {
  scalar(json, type) {
    if (type.kind === "STRING") return looseText(json);
    if (typeof json === "string") return scalarFromText(json, type);
    return json instanceof JsonNumber ? convertNumber(json, type, "down") : undefined;
  },
  foldName: (name) => name.toUpperCase(),
};
