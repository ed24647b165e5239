import { expect, test } from "vitest";
import { jsonSrFormat } from "../../src/formats/json-sr/json-sr-format.ts";
import { BIGINT, fieldText, INTEGER, mapOf, STRING, typeText } from "../../src/types/sql-type.ts";
import { columnsOf } from "../support/codecs.ts";
import { type CodecSetup, framed, schemaCodec } from "../support/registries.ts";

const codecOf = (setup: CodecSetup) => schemaCodec(jsonSrFormat, setup);

test.each([
  [{ type: "integer" }, "BIGINT"],
  [{ type: ["null", "number"] }, "DOUBLE"],
  [{ type: "integer", "connect.type": "int16" }, "INTEGER"],
  [{ enum: ["a"] }, "STRING"],
  [{ anyOf: [{ type: "integer" }, { type: "number" }] }, "DOUBLE"],
  [{ oneOf: [{ type: "integer" }, { type: "string" }] }, "STRING"],
  [{ type: "object", additionalProperties: { type: "boolean" } }, "MAP<STRING, BOOLEAN>"],
  [
    { properties: { b: { type: "string", "connect.index": 1 }, a: { type: "string", "connect.index": 0 } } },
    "STRUCT<`A` STRING, `B` STRING>",
  ],
  [
    {
      allOf: [{ properties: { a: { type: "string" } } }, { $ref: "#/$defs/n" }],
      $defs: { n: { properties: { n: { type: "integer" } } } },
    },
    "STRUCT<`N` BIGINT, `A` STRING>",
  ],
  [{ type: "object", properties: { n: { type: "integer" }, next: { $ref: "#" } } }, "STRUCT<`N` BIGINT>"],
])("%j is %s", (schema, sql) => {
  expect(typeText(codecOf({ schema, unwrapped: true }).columns[0].type)).toBe(sql);
});

test("follows references to other schemas, and to nothing else", () => {
  const schema = { type: "object", properties: { id: { $ref: "id.json" } } };
  expect(codecOf({ schema, imports: [["id.json", '{"type":"integer"}']] }).columns.map(fieldText)).toEqual([
    "`ID` BIGINT",
  ]);
  expect(() => codecOf({ schema })).toThrow("leads nowhere");
});

test("writes a map as its schema has it, and reads both forms", () => {
  const [columns, row] = [columnsOf({ M: mapOf(STRING, INTEGER) }), [new Map([["a", 1]])]];
  const [asEntries, asObject] = [framed('{"M":[{"key":"a","value":1}]}'), framed('{"M":{"a":1}}')];
  const own = codecOf({ columns });
  expect(own.write(row)).toEqual(asEntries);
  expect(codecOf({ columns, schema: { properties: { M: { type: "object" } } } }).write(row)).toEqual(asObject);
  expect([asObject, asEntries, asObject].map((record) => own.read(record))).toEqual([row, row, row]);
});

test("writes to a user's schema with its names and defaults, and no null that it forbids", () => {
  const properties = { id: { type: "integer" }, note: { type: "string" }, stock: { type: "integer", default: 10 } };
  const columns = columnsOf({ ID: BIGINT, NOTE: STRING, STOCK: BIGINT });
  const codec = codecOf({ schema: { type: "object", properties, required: ["id"] }, columns });
  expect(codec.write([2n ** 60n, null, null])).toEqual(framed('{"id":1152921504606846976,"stock":10}'));
  expect(() => codec.write([null, "x", 1])).toThrow("requires a value for `id`");
  expect(() => codecOf({ schema: { properties }, columns: columnsOf({ id: STRING }) }).write(["x"])).toThrow(
    "does not allow STRING",
  );
});
