/** JsonConverter's `{"schema": …, "payload": …}`, in which a decimal is the base64 of its unscaled bytes. */

import { readUnscaled, unscaledBytes } from "../../formats/binary/unscaled.ts";
import { CONNECT_NAMES, connectParameters, decimalIn } from "../../formats/registry/connect-types.ts";
import { decimalText, fitDecimal, parseDecimal } from "../../types/decimal.ts";
import { type Json, JsonNumber, jsonText } from "../../types/json.ts";
import { arrayOf, type DecimalType, mapOf, type SqlType, STRING, structOf } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import { type Datum, plainText } from "./datum.ts";

/** By Connect's name. Of two names for one kind, the first is written. */
const PRIMITIVES = [
  ["boolean", "BOOLEAN"],
  ["int32", "INTEGER"],
  ["int16", "INTEGER"],
  ["int8", "INTEGER"],
  ["int64", "BIGINT"],
  ["double", "DOUBLE"],
  ["float", "DOUBLE"],
  ["string", "STRING"],
  ["bytes", "BYTES"],
] as const;
const TIMES = ["DATE", "TIME", "TIMESTAMP"] as const;

function schemaOf(type: SqlType): object {
  const of = (name: string | undefined, more?: object): object => ({ type: name, optional: true, ...more });
  switch (type.kind) {
    case "STRUCT":
      return of("struct", { fields: type.fields.map((field) => ({ ...schemaOf(field.type), field: field.name })) });
    case "ARRAY":
      return of("array", { items: schemaOf(type.element) });
    case "MAP":
      return of("map", { keys: schemaOf(type.key), values: schemaOf(type.value) });
    case "DECIMAL":
      return of("bytes", { name: CONNECT_NAMES.DECIMAL, version: 1, parameters: connectParameters(type) });
    case "DATE":
    case "TIME":
    case "TIMESTAMP":
      return of(type.kind === "TIMESTAMP" ? "int64" : "int32", { name: CONNECT_NAMES[type.kind], version: 1 });
    default:
      return of(PRIMITIVES.find(([, kind]) => kind === type.kind)?.[0]);
  }
}

function typeOf(schema: Json | undefined): SqlType {
  if (!(schema instanceof Map)) throw new ValueError("the envelope's schema is not an object");
  const [type, name, fields] = [schema.get("type"), schema.get("name"), schema.get("fields")];
  if (type === "struct" && Array.isArray(fields))
    return structOf(
      fields.map((field) => ({ type: typeOf(field), name: String((field as typeof schema).get("field")) })),
    );
  if (type === "array") return arrayOf(typeOf(schema.get("items")));
  if (type === "map") return mapOf(STRING, typeOf(schema.get("values")));
  if (name === CONNECT_NAMES.DECIMAL)
    return decimalIn(new Map([["connect.parameters", schema.get("parameters") ?? null]]));
  const kind = TIMES.find((time) => CONNECT_NAMES[time] === name) ?? PRIMITIVES.find(([each]) => each === type)?.[1];
  if (!kind) throw new ValueError("the envelope's schema has an unknown type");
  return { kind };
}

function mapDecimals(json: Json, type: SqlType, change: (decimal: Json, type: DecimalType) => Json): Json {
  if (json === null) return null;
  if (type.kind === "DECIMAL") return change(json, type);
  if (type.kind === "ARRAY" && Array.isArray(json)) return json.map((item) => mapDecimals(item, type.element, change));
  if (!(json instanceof Map)) return json;
  if (type.kind === "MAP") return new Map([...json].map(([key, item]) => [key, mapDecimals(item, type.value, change)]));
  if (type.kind !== "STRUCT") return json;
  return new Map(type.fields.map(({ name, type }) => [name, mapDecimals(json.get(name) ?? null, type, change)]));
}

export function envelopeText(json: Json, type: SqlType | undefined, name: string | undefined): string {
  if (!type) return `{"schema":null,"payload":${jsonText(json)}}`;
  const payload = mapDecimals(json, type, (decimal, its) =>
    unscaledBytes(fitDecimal(parseDecimal(plainText(decimal)), its, "exact")).toString("base64"),
  );
  const schema = { ...(type.kind === "STRUCT" && { name }), ...schemaOf(type) };
  return `{"schema":${JSON.stringify(schema)},"payload":${jsonText(payload)}}`;
}

export function openEnvelope(envelope: Json): Datum {
  if (!(envelope instanceof Map && envelope.has("schema") && envelope.has("payload")))
    throw new ValueError("with schemas.enable=true, JSON must be an object of schema and payload");
  const json = envelope.get("payload") ?? null;
  if (envelope.get("schema") === null) return { json };
  const type = typeOf(envelope.get("schema"));
  const readDecimal = (decimal: Json, { scale }: DecimalType): Json => {
    if (typeof decimal !== "string") return decimal;
    const bytes = Buffer.from(decimal, "base64");
    return new JsonNumber(decimalText(readUnscaled(bytes, 0, bytes.length), scale));
  };
  return { json: mapDecimals(json, type, readDecimal), type };
}
