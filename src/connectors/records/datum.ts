import { matchColumns } from "../../formats/registry/schema-columns.ts";
import { type Json, JsonNumber, jsonText, parseJson } from "../../types/json.ts";
import type { SqlType } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";

/** A record's key or value on its way through a connector. */
export type Datum = Readonly<{
  /** As the JSON format writes it: times are numbers, BYTES are base64, and no digit is lost. */
  json: Json;
  /** Absent where nothing declares it. */
  type?: SqlType;
  /** The name of its schema, or of the key column that it is. */
  name?: string;
  /** `json` is a line as it came from outside, which may itself be JSON or CSV. */
  isVerbatim?: boolean;
}>;

export type DatumField = Datum & Readonly<{ name: string }>;

export const NO_DATUM: Datum = { json: null };

export function jsonNumber(value: number): JsonNumber {
  return new JsonNumber(String(value));
}

/** Text as it is, and all else as JSON. */
export function plainText(json: Json): string {
  return typeof json === "string" ? json : jsonText(json);
}

export function structured(datum: Datum): Json {
  return datum.isVerbatim ? parseJson(datum.json as string) : datum.json;
}

/** The declared fields, then those that only the data has. */
export function fieldsOf(datum: Datum): DatumField[] {
  const json = structured(datum);
  if (!(json instanceof Map)) throw new ValueError("it is a single value, with no fields");
  const declared = datum.type?.kind === "STRUCT" ? datum.type.fields : [];
  const fields: DatumField[] = declared.map((field) => ({ ...field, json: null }));
  const indexes = matchColumns([...json.keys()], declared);
  for (const [at, [name, member]] of [...json].entries()) {
    if (indexes[at] < 0) fields.push({ name, json: member });
    else fields[indexes[at]] = { ...declared[indexes[at]], json: member };
  }
  return fields;
}

/** By its exact name, or else in any letter case, since SQL writes names in upper case and most databases do not. */
export function findNamed<Named extends Readonly<{ name: string }>>(
  items: readonly Named[],
  name: string,
): Named | undefined {
  return (
    items.find((item) => item.name === name) ?? items.find((item) => item.name.toUpperCase() === name.toUpperCase())
  );
}

export function pickFields(fields: readonly DatumField[], names: readonly string[]): DatumField[] {
  return names.map((name) => {
    const field = findNamed(fields, name);
    if (!field) throw new ValueError(`it has no field ${name}`);
    return field;
  });
}

export function structDatum(fields: readonly DatumField[]): Datum {
  const typed = fields.flatMap(({ name, type }) => (type ? [{ name, type }] : []));
  return {
    json: new Map(fields.map(({ name, json }) => [name, json])),
    type: typed.length === fields.length ? { kind: "STRUCT", fields: typed } : undefined,
  };
}
