import { jsonText, parseJson } from "../../types/json.ts";
import { containsType, type SqlType } from "../../types/sql-type.ts";
import { type Value, ValueError } from "../../types/value.ts";
import type { Decoder, Format } from "../format.ts";
import { jsonFormat } from "../json/json-format.ts";
import { PREFIX_BYTES, readSchemaId, writePrefix, writerSchema } from "../registry/framing.ts";
import { rootType } from "../registry/schema-columns.ts";
import { entriesAsObjects, rootConformer } from "./conform.ts";
import { jsonMapping } from "./json-mapping.ts";
import { parseJsonSchema } from "./json-schema.ts";

/** Reads maps that are arrays of entries too. Once one record has needed that, all go the slow way that takes both forms. */
function withEntryArrays(decode: Decoder, type: SqlType): Decoder {
  let hasSeenEntries = false;
  return (bytes, start, end, row) => {
    try {
      if (!hasSeenEntries) return decode(bytes, start, end, row);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
    }
    const plain = Buffer.from(jsonText(entriesAsObjects(parseJson(bytes.toString("utf8", start, end)), type)));
    const isPresent = decode(plain, 0, plain.length, row);
    hasSeenEntries = true;
    return isPresent;
  };
}

/** JSON behind a registry's prefix. The text describes itself, so reading needs no schema. */
export const jsonSrFormat: Format = {
  name: "JSON_SR",
  options: ["schemaFullName", "schemaId"],
  wrapping: "either",
  writesSpans: jsonFormat.writesSpans,
  schemas: jsonMapping,
  validate: jsonFormat.validate,

  decoder(encoding, uses, schemas) {
    if (encoding.columns.length === 0) return () => true;
    const type = rootType(encoding);
    const plain = jsonFormat.decoder(encoding, uses, schemas);
    const decode = containsType(type, ({ kind }) => kind === "MAP") ? withEntryArrays(plain, type) : plain;
    return (bytes, start, end, row) => {
      readSchemaId(bytes, start, end);
      return decode(bytes, start + PREFIX_BYTES, end, row);
    };
  },

  encoder(encoding, schemas) {
    const { columns, unwrapped } = encoding;
    if (columns.length === 0) return () => false;
    const schema = writerSchema(encoding, schemas, "JSON");
    const conformer = rootConformer(rootType(encoding), parseJsonSchema(schema), unwrapped ? columns[0].name : "row");
    const encode = jsonFormat.encoder(encoding, schemas);
    return (row, out) => {
      if (unwrapped && row[0] === null) return false;
      writePrefix(out, schema.id);
      const start = out.length;
      encode(row, out);
      if (conformer?.needed((unwrapped ? row[0] : row) as Value)) {
        const json = conformer.rewrite(parseJson(out.bytes.toString("utf8", start, out.length)));
        out.length = start;
        out.utf8(jsonText(json ?? null));
      }
      return true;
    };
  },
};
