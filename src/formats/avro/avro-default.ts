import { ByteWriter } from "../../bytes/byte-writer.ts";
import { type Json, JsonNumber } from "../../types/json.ts";
import { writeDouble, writeFloat, writeSizedBytes, writeSizedText, writeZigzag } from "../binary/wire-writer.ts";
import { MAX_SCHEMA_DEPTH } from "../registry/schema-columns.ts";
import type { AvroField, AvroScalar, AvroType } from "./avro-schema.ts";

const MAX_DEFAULT_VALUES = 100_000;

function writeScalar(type: AvroScalar, json: Json, out: ByteWriter): boolean {
  const { kind } = type;
  if (typeof json === "boolean" && kind === "boolean") out.byte(Number(json));
  else if (json instanceof JsonNumber && kind === "float") writeFloat(out, Number(json.text));
  else if (json instanceof JsonNumber && kind === "double") writeDouble(out, Number(json.text));
  else if (json instanceof JsonNumber && (kind === "int" || kind === "long") && /^-?\d{1,19}$/.test(json.text)) {
    writeZigzag(out, BigInt(json.text));
  } else if (typeof json !== "string") return false;
  else if (kind === "string") writeSizedText(out, json, 2);
  else if (kind === "bytes") writeSizedBytes(out, Buffer.from(json, "latin1"), 2);
  else if (kind === "fixed" && json.length === type.size) out.copy(Buffer.from(json, "latin1"));
  else if (kind === "enum" && type.symbols.includes(json)) out.varint(type.symbols.indexOf(json));
  else return false;
  return true;
}

/** The encoded default of a field; undefined if it has none, or one that is not of its type. */
export function defaultBytes(field: AvroField): Buffer | undefined {
  const out = new ByteWriter();
  let values = 0;
  const write = (type: AvroType, json: Json | undefined, depth: number): boolean => {
    if (json === undefined || depth > MAX_SCHEMA_DEPTH || ++values > MAX_DEFAULT_VALUES) return false;
    const start = out.length;
    switch (type.kind) {
      case "null":
        return json === null;
      case "union":
        return type.branches.some((branch, index) => {
          out.length = start;
          out.varint(index);
          return write(branch, json, depth);
        });
      case "record":
        return (
          json instanceof Map &&
          type.fields.every((own) => write(own.type, json.has(own.name) ? json.get(own.name) : own.default, depth + 1))
        );
      case "array":
      case "map": {
        if (!(type.kind === "map" ? json instanceof Map : Array.isArray(json))) return false;
        const entries = [...(json as Json[] | Map<string, Json>).entries()];
        if (entries.length > 0) out.varint(entries.length);
        const fits = entries.every(([key, item]) => {
          if (typeof key === "string") writeSizedText(out, key, 2);
          return write(type.items, item, depth + 1);
        });
        out.byte(0);
        return fits;
      }
      default:
        return writeScalar(type, json, out);
    }
  };
  return write(field.type, field.default, 0) ? out.take() : undefined;
}
