import { ValueError } from "../../types/value.ts";
import type { Format } from "../format.ts";
import { decoderBySchema, ofType, writerSchema } from "../registry/framing.ts";
import { requireStringKeys } from "../registry/schema-columns.ts";
import { avroDecoder } from "./avro-decoder.ts";
import { avroEncoder } from "./avro-encoder.ts";
import { avroMapping, avroSchemaText } from "./avro-mapping.ts";
import { parseAvro } from "./avro-schema.ts";

/** Avro's binary encoding behind a registry's prefix. */
export const avroFormat: Format = {
  name: "AVRO",
  options: ["schemaFullName", "schemaId"],
  wrapping: "either",
  writesSpans: true,
  schemas: avroMapping,

  validate(encoding) {
    requireStringKeys(encoding);
    const schema = avroSchemaText(encoding);
    try {
      parseAvro({ schema, imports: [] });
    } catch (error) {
      throw error instanceof ValueError
        ? new ValueError(`Schema is not compatible with Avro: ${error.message}`)
        : error;
    }
  },

  decoder(encoding, uses, schemas) {
    if (encoding.columns.length === 0) return () => true;
    return decoderBySchema(schemas, (schema) => avroDecoder(parseAvro(ofType(schema, "AVRO")), encoding, uses));
  },

  encoder(encoding, schemas) {
    if (encoding.columns.length === 0) return () => false;
    const schema = writerSchema(encoding, schemas, "AVRO");
    return avroEncoder(parseAvro(schema), schema.id, encoding);
  },
};
