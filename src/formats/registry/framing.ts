/** The five bytes before every record of a format that uses a registry: a zero, and the schema's id. */
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { ValueError } from "../../types/value.ts";
import type { Decoder, Encoding } from "../format.ts";
import type { RegisteredSchema, Schema, SchemaCache } from "./schema-registry.ts";

export const PREFIX_BYTES = 5;

export function readSchemaId(bytes: Buffer, start: number, end: number): number {
  if (end - start < PREFIX_BYTES || bytes[start] !== 0) {
    throw new ValueError("unknown magic byte: the record does not start with a schema registry's prefix");
  }
  return (bytes[start + 1] << 24) | (bytes[start + 2] << 16) | (bytes[start + 3] << 8) | bytes[start + 4];
}

export function writePrefix(out: ByteWriter, id: number): void {
  const bytes = out.reserve(PREFIX_BYTES);
  const at = out.length;
  bytes[at] = 0;
  bytes[at + 1] = id >>> 24;
  bytes[at + 2] = id >>> 16;
  bytes[at + 3] = id >>> 8;
  bytes[at + 4] = id;
  out.length = at + PREFIX_BYTES;
}

export function ofType(schema: RegisteredSchema, schemaType: Schema["schemaType"]): RegisteredSchema {
  if (schema.schemaType === schemaType) return schema;
  throw new ValueError(`schema ${schema.id} is of type ${schema.schemaType}, not ${schemaType}`);
}

export function writerSchema(encoding: Encoding, schemas: SchemaCache, type: Schema["schemaType"]): RegisteredSchema {
  const id = encoding.writerSchemaId ?? encoding.options.schemaId;
  if (id === undefined) throw new Error(`A ${encoding.format} encoder needs the id of its schema`);
  return ofType(schemas.get(id), type);
}

/** A decoder that refuses every record, so that an unusable schema is examined only once. */
export function decoderOrRefusal(build: () => Decoder): Decoder {
  try {
    return build();
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return () => {
      throw error;
    };
  }
}

/** Hands what follows the prefix to a decoder for the record's own schema, built on first sight. */
export function decoderBySchema(schemas: SchemaCache, build: (schema: RegisteredSchema) => Decoder): Decoder {
  const decoders = new Map<number, Decoder>();
  const decoderOf = (id: number): Decoder => {
    let decoder = decoders.get(id);
    if (!decoder) {
      const schema = schemas.get(id);
      decoder = decoderOrRefusal(() => build(schema));
      decoders.set(id, decoder);
    }
    return decoder;
  };
  let lastId = 0;
  let last: Decoder | undefined;
  return (bytes, start, end, row) => {
    const id = readSchemaId(bytes, start, end);
    if (id !== lastId || last === undefined) {
      last = decoderOf(id);
      lastId = id;
    }
    return last(bytes, start + PREFIX_BYTES, end, row);
  };
}
