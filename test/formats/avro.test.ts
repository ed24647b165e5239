import avro from "avsc";
import { expect, test } from "vitest";
import { avroFormat } from "../../src/formats/avro/avro-format.ts";
import {
  arrayOf,
  BIGINT,
  decimalOf,
  fieldText,
  INTEGER,
  mapOf,
  STRING,
  structOf,
  TIMESTAMP,
  typeText,
} from "../../src/types/sql-type.ts";
import { columnsOf } from "../support/codecs.ts";
import { type CodecSetup, framed, schemaCodec } from "../support/registries.ts";

const record = (fields: Record<string, unknown>, name = "Row") => ({
  type: "record",
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});
const codecOf = (setup: CodecSetup) => schemaCodec(avroFormat, setup);
const reference = (schema: object, value: unknown) =>
  framed(avro.Type.forSchema(schema as avro.Schema, { wrapUnions: true }).toBuffer(value));

test.each([
  ["float", "DOUBLE", 1.5, 1.5],
  ["long", "BIGINT", -(2 ** 52) + 5, -(2 ** 52) + 5],
  [["string", "null"], "STRING", { string: "é".repeat(100) }, "é".repeat(100)],
  [{ type: "enum", name: "Size", symbols: ["S", "M"] }, "STRING", "M", "M"],
  [{ type: "fixed", name: "Pair", size: 2 }, "BYTES", Buffer.from("ab"), Buffer.from("ab")],
  [{ type: "map", values: "int" }, "MAP<STRING, INTEGER>", { a: 1 }, new Map([["a", 1]])],
  [
    ["null", "int", record({ x: "int" }, "geo.Point")],
    "STRUCT<`INT` INTEGER, `POINT` STRUCT<`X` INTEGER>>",
    { "geo.Point": { x: 4 } },
    [null, [4]],
  ],
  [{ type: "bytes", logicalType: "decimal", precision: 5, scale: 2 }, "DECIMAL(5, 2)", Buffer.from([0xff, 0x7f]), -129],
  [
    { type: "fixed", name: "D", size: 8, logicalType: "decimal", precision: 18 },
    "DECIMAL(18, 0)",
    Buffer.alloc(8, 0xff),
    -1,
  ],
  [{ type: "long", logicalType: "timestamp-millis" }, "TIMESTAMP", 17, 17],
  [{ type: "long", logicalType: "timestamp-micros" }, "BIGINT", 17, 17],
  [{ type: "int", logicalType: "date" }, "DATE", -3, -3],
  [{ type: "string", logicalType: "uuid" }, "STRING", "u", "u"],
])("%j is %s, in the bytes that avsc writes", (type, sql, given, value) => {
  const schema = record({ f: type });
  const codec = codecOf({ schema });
  expect(typeText(codec.columns[0].type)).toBe(sql);
  expect(codec.read(reference(schema, { f: given }))).toEqual([value]);
  expect(codec.write([value])).toEqual(reference(schema, { f: given }));
});

test("names records after their path, and writes a map as an array of entries", () => {
  const columns = columnsOf({ BY: mapOf(STRING, structOf(columnsOf({ N: INTEGER }))) });
  const root = JSON.parse(codecOf({ columns, options: { schemaFullName: "shop.Sale" } }).schema);
  const map = root.fields[0].type[1];
  expect(root).toMatchObject({ name: "Sale", namespace: "shop", "connect.name": "shop.Sale" });
  expect(map).toMatchObject({
    type: "array",
    "connect.name": "shop.Sale_BY",
    items: { "connect.internal.type": "MapEntry" },
  });
  expect(map.items.fields[1].type[1].name).toBe("Sale_BY_MapValue");
  expect(() => avro.Type.forSchema(root)).not.toThrow();
});

test("refuses a name that Avro cannot have", () => {
  expect(() => codecOf({ columns: columnsOf({ "1st": INTEGER }) })).toThrow('"1st" is not an Avro name');
});

test("keeps the letter case of a schema chosen by id, and follows references", () => {
  const imports: [string, string][] = [["point", JSON.stringify(record({ x: "int" }, "geo.Point"))]];
  const { columns } = codecOf({ schema: record({ at: "geo.Point" }), imports, options: { schemaId: 1 } });
  expect(columns.map(fieldText)).toEqual(["`at` STRUCT<`x` INTEGER>"]);
});

test("gives microseconds to a TIMESTAMP column as milliseconds, and back", () => {
  const schema = record({ at: { type: "long", logicalType: "timestamp-micros" } });
  const codec = codecOf({ schema, columns: columnsOf({ AT: TIMESTAMP }) });
  expect(codec.read(reference(schema, { at: -1500 }))).toEqual([-2]);
  expect(codec.write([5])).toEqual(reference(schema, { at: 5000 }));
});

test("rescales a decimal only if no digit is lost", () => {
  const writer = codecOf({ columns: columnsOf({ D: decimalOf(6, 2) }) });
  const reader = codecOf({ schema: writer.schema, columns: columnsOf({ D: decimalOf(3, 1) }) });
  expect(reader.read(writer.write([1250]))).toEqual([125]);
  expect(() => reader.read(writer.write([1255]))).toThrow("more fraction digits");
  expect(() => reader.read(writer.write([125000]))).toThrow("does not fit");
});

test("writes defaults for what a row lacks, and refuses what the schema cannot hold", () => {
  const fields = [
    { name: "id", type: "int" },
    { name: "stock", type: "long", default: 10 },
    { name: "tags", type: { type: "map", values: { type: "array", items: "string" } }, default: { a: ["b"] } },
  ];
  const schema = { type: "record", name: "Item", fields };
  const codec = codecOf({ schema, columns: columnsOf({ ID: BIGINT, STOCK: BIGINT, NOTE: STRING }) });
  expect(codec.write([1, null, null])).toEqual(reference(schema, { id: 1 }));
  expect(() => codec.write([null, 1, null])).toThrow("requires a value for `ID`");
  expect(() => codec.write([2 ** 31, 1, null])).toThrow("does not fit INTEGER");
  expect(() => codec.write([1, 1, "lost"])).toThrow("no field for `NOTE`");
});

test("names the column whose type the record's schema does not have", () => {
  const schema = record({ n: ["null", "string"] });
  const codec = codecOf({ schema, columns: columnsOf({ N: INTEGER }) });
  expect(codec.read(reference(schema, { n: null }))).toEqual([null]);
  expect(() => codec.read(reference(schema, { n: { string: "1" } }))).toThrow(
    "`N` is INTEGER, but the record's schema has STRING",
  );
});

test("reads arrays in several blocks, with and without byte sizes", () => {
  const codec = codecOf({ schema: { type: "array", items: "int" }, unwrapped: true });
  expect(codec.read(framed([3, 4, 2, 4, 2, 6, 0]))).toEqual([[1, 2, 3]]);
});

test("leaves a recursive field out, and passes over it up to a depth", () => {
  const codec = codecOf({ schema: record({ next: ["null", "Node"], n: "int" }, "Node") });
  const chain = (depth: number) => framed([...Array(depth).fill(2), 0, ...Array(depth).fill(0), 14]);
  expect(codec.columns.map(fieldText)).toEqual(["`N` INTEGER"]);
  expect(codec.read(chain(500))).toEqual([7]);
  expect(() => codec.read(chain(50_000))).toThrow("levels deep");
});

test("refuses counts, lengths and schemas that cost far more than their bytes", () => {
  const huge = [0xfe, 0xff, 0xff, 0xff, 0x0f];
  const nulls = codecOf({
    schema: record({ a: { type: "array", items: "null" } }),
    columns: columnsOf({ A: arrayOf(INTEGER) }),
  });
  expect(() => nulls.read(framed(huge))).toThrow("more items");
  expect(() => codecOf({ schema: '"bytes"', unwrapped: true }).read(framed(huge))).toThrow("ends in the middle");
  let doubling = record({}, "R0");
  for (let level = 1; level < 50; level++) doubling = record({ a: doubling, b: `R${level - 1}` }, `R${level}`);
  expect(() => codecOf({ schema: doubling })).toThrow("more than 100000 types");
  expect(() => codecOf({ schema: doubling, columns: columnsOf({ N: INTEGER }) }).read(framed([]))).toThrow(
    "more items",
  );
});
