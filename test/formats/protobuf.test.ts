import protobuf from "protobufjs";
import { expect, test } from "vitest";
import { fromDescriptor } from "../../src/formats/protobuf/descriptor.ts";
import { printProto } from "../../src/formats/protobuf/proto-printer.ts";
import { protobufDialect, serializedForm } from "../../src/formats/protobuf/protobuf-dialect.ts";
import { protobufFormat } from "../../src/formats/protobuf/protobuf-format.ts";
import { arrayOf, DATE, fieldText, INTEGER, STRING, structOf, TIMESTAMP, typeText } from "../../src/types/sql-type.ts";
import { columnsOf } from "../support/codecs.ts";
import { type CodecSetup, framed, schemaCodec } from "../support/registries.ts";

const codecOf = (setup: CodecSetup) => schemaCodec(protobufFormat, setup);
const proto3 = (body: string) => `syntax = "proto3"; ${body}`;

function reference(schema: string, value: object) {
  const type = protobuf.parse(schema, { keepCase: true }).root.lookupType("M");
  return framed([0, ...type.encode(type.fromObject(value)).finish()]);
}

test.each([
  ["int32 f = 1;", "INTEGER", -5, -5],
  ["uint32 f = 1;", "BIGINT", 2 ** 32 - 1, 2 ** 32 - 1],
  ["sint32 f = 1;", "INTEGER", -(2 ** 31), -(2 ** 31)],
  ["int64 f = 300;", "BIGINT", "-9223372036854775808", -(2n ** 63n)],
  ["sint64 f = 1;", "BIGINT", "9007199254740993", 9007199254740993n],
  ["fixed32 f = 1;", "BIGINT", 2 ** 31, 2 ** 31],
  ["sfixed32 f = 1;", "INTEGER", -1, -1],
  ["sfixed64 f = 1;", "BIGINT", -2, -2],
  ["float f = 1;", "DOUBLE", 0.25, 0.25],
  ["optional int32 f = 1;", "INTEGER", 0, 0],
  ["optional int32 f = 1;", "INTEGER", undefined, null],
  ["E f = 1; enum E { A = 0; B = 4; }", "STRING", "B", "B"],
  ["E f = 1; enum E { A = 0; B = 4; }", "STRING", undefined, "A"],
  ["repeated sint32 f = 1;", "ARRAY<INTEGER>", [0, -1], [0, -1]],
  ["repeated bool f = 1 [packed = false];", "ARRAY<BOOLEAN>", [false, true], [false, true]],
  ["map<string, int32> f = 1;", "MAP<STRING, INTEGER>", { a: 1 }, new Map([["a", 1]])],
  [
    "N f = 1; message N { string s = 1; M parent = 2; }",
    "STRUCT<`S` STRING>",
    { s: "x".repeat(300) },
    ["x".repeat(300)],
  ],
  ["oneof pick { string s = 2; int32 f = 1; }", "STRUCT<`S` STRING, `F` INTEGER>", 0, [null, 0]],
])("%s is %s, in the bytes that protobufjs writes", (body, sql, given, value) => {
  const schema = proto3(`message M { ${body} }`);
  const codec = codecOf({ schema });
  expect(typeText(codec.columns[0].type)).toBe(sql);
  expect(codec.read(reference(schema, { f: given }))).toEqual([value]);
  expect(codec.write([value])).toEqual(reference(schema, { f: given }));
});

test("prints nested messages and imports, under the full name given", () => {
  const columns = columnsOf({ AT: TIMESTAMP, TO: arrayOf(structOf(columnsOf({ N: INTEGER }))) });
  expect(codecOf({ columns, options: { schemaFullName: "shop.Sale" } }).schema).toBe(`syntax = "proto3";
package shop;

import "google/protobuf/timestamp.proto";

message Sale {
  google.protobuf.Timestamp AT = 1;
  repeated ConnectDefault1 TO = 2;

  message ConnectDefault1 {
    int32 N = 1;
  }
}
`);
});

test("splits times before 1970 as Google's types require", () => {
  const spelledOut = proto3(`message M { T at = 1; D on = 2; }
    message T { int64 seconds = 1; int32 nanos = 2; } message D { int32 year = 1; int32 month = 2; int32 day = 3; }`);
  expect(codecOf({ columns: columnsOf({ AT: TIMESTAMP, ON: DATE }) }).write([-1, -1])).toEqual(
    reference(spelledOut, { at: { seconds: -1, nanos: 999_000_000 }, on: { year: 1969, month: 12, day: 31 } }),
  );
});

test("writes the indexes of a named message, and reads whichever message a record names", () => {
  const schema = proto3("package p; message A { int32 n = 7; } message B { message C { int32 n = 1; } }");
  const nested = codecOf({ schema, options: { schemaFullName: "p.B.C" } });
  expect(nested.write([5])).toEqual(framed([4, 2, 0, 8, 5]));
  expect(nested.read(codecOf({ schema }).write([6]))).toEqual([6]);
  expect(() => nested.read(framed([2, 18]))).toThrow("does not have");
  expect(() => codecOf({ schema, options: { schemaFullName: "p.Z" } })).toThrow("no message p.Z");
});

test("takes the first message of the schema itself, not of what it imports", () => {
  const imports: [string, string][] = [["item.proto", proto3("package p; message Item { int64 id = 1; }")]];
  const schema = proto3('package p; import "item.proto"; message Order { Item item = 1; }');
  expect(codecOf({ schema, imports }).columns.map(fieldText)).toEqual(["`ITEM` STRUCT<`ID` BIGINT>"]);
  expect(() => codecOf({ schema })).toThrow("imports item.proto, but has no reference");
});

test("a oneof's fields may be columns, of which only one is set", () => {
  const schema = proto3("message M { oneof pick { string s = 1; int32 n = 2; } }");
  const codec = codecOf({ schema, columns: columnsOf({ S: STRING, N: INTEGER }) });
  expect(codec.read(framed([0, 10, 1, 0x61, 16, 3]))).toEqual([null, 3]);
  expect(() => codec.write(["a", 3])).toThrow("several fields of oneof pick");
});

test("passes over unknown fields and groups of any depth, and takes repeated numbers packed or not", () => {
  const codec = codecOf({ columns: columnsOf({ N: arrayOf(INTEGER) }) });
  const groups = [...Array(50_000).fill(0x13), ...Array(50_000).fill(0x14)];
  expect(codec.read(framed([0, 8, 1, 0x1d, 0, 0, 0, 0, ...groups, 10, 2, 2, 3]))).toEqual([[1, 2, 3]]);
  expect(() => codec.read(framed([0, 10, 0xff, 0xff, 0xff, 0x7f]))).toThrow("ends in the middle");
});

test("refuses what Protobuf cannot hold", () => {
  expect(() => codecOf({ columns: columnsOf({ A: arrayOf(arrayOf(INTEGER)) }) })).toThrow("no ARRAY of ARRAY");
  expect(() => codecOf({ columns: columnsOf({ A: arrayOf(DATE) }) }).write([[null]])).toThrow("NULL item");
  expect(() => codecOf({ schema: "message M { required int32 n = 1; }" }).write([null])).toThrow("requires a value");
});

test("a schema means the same after going through a descriptor", () => {
  const schema = proto3(`package p; import "confluent/type/decimal.proto";
    message M {
      optional E e = 1; map<string, M> kids = 2; oneof pick { string s = 3; bytes b = 4; }
      confluent.type.Decimal d = 5 [(confluent.field_meta) = { params: [{ key: "precision", value: "9" }, { key: "scale", value: "2" }] }];
    }
    enum E { A = 0; }`);
  const copy = printProto(fromDescriptor(serializedForm({ schema, imports: [] })));
  expect(protobufDialect.essence({ schema: copy, imports: [] })).toBe(protobufDialect.essence({ schema, imports: [] }));
  expect(codecOf({ schema: copy }).columns.map(fieldText)).toContain("`D` DECIMAL(9, 2)");
});
