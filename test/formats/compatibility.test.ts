import { describe, expect, test } from "vitest";
import { violations } from "../../src/formats/registry/compatibility.ts";
import type { Schema } from "../../src/formats/registry/schema-registry.ts";

const record = (...fields: object[]) => JSON.stringify({ type: "record", name: "R", fields });
const typed = (type: unknown) => record({ name: "a", type });
const symbols = (list: string[], more = {}) => typed({ type: "enum", name: "E", symbols: list, ...more });
const message = (body: string) => `syntax = "proto3"; message M { ${body} }`;
const object = (properties: object, more = {}) => JSON.stringify({ type: "object", properties, ...more });
const text = { type: "string" };

/** The change, the schemas before and after it, and the directions in which it is compatible. */
const CHANGES: Record<Schema["schemaType"], [string, string, string, string][]> = {
  AVRO: [
    ["add a field with a default", record(), record({ name: "a", type: "int", default: 1 }), "BACKWARD FORWARD"],
    ["add a field with none", record(), typed("int"), "FORWARD"],
    ["widen", typed("int"), typed("long"), "BACKWARD"],
    ["change a type", typed("int"), typed("string"), ""],
    ["make nullable", typed("int"), typed(["null", "int"]), "BACKWARD"],
    ["rename with an alias", typed("int"), record({ name: "b", type: "int", aliases: ["a"] }), "BACKWARD"],
    ["rename the record", record(), record().replace('"R"', '"S"'), ""],
    ["add a symbol", symbols(["A"]), symbols(["A", "B"]), "BACKWARD"],
    ["add a symbol, with a default", symbols(["A"], { default: "A" }), symbols(["A", "B"]), "BACKWARD FORWARD"],
    ["reorder a recursive union", typed(["null", "R"]), typed(["R", "null"]), "BACKWARD FORWARD"],
  ],
  PROTOBUF: [
    ["add a field", message(""), message("int32 a = 1;"), "BACKWARD FORWARD"],
    ["rename and widen", message("int32 a = 1;"), message("int64 b = 1;"), "BACKWARD FORWARD"],
    ["change a type", message("int32 a = 1;"), message("string a = 1;"), ""],
    ["change a map's values", message("map<string, int32> a = 1;"), message("map<string, double> a = 1;"), ""],
    ["add a message", message(""), message("message N {}"), "BACKWARD"],
    ["add to a oneof", message("oneof o { bool a = 1; }"), message("oneof o { bool a = 1; bool b = 2; }"), "BACKWARD"],
    [
      "join fields in a oneof",
      message("bool a = 1; bool b = 2;"),
      message("oneof o { bool a = 1; bool b = 2; }"),
      "FORWARD",
    ],
    ["add a required field", "message M {}", "message M { required bool a = 1; }", ""],
  ],
  JSON: [
    ["add an optional property", object({}), object({ a: text }), "BACKWARD FORWARD"],
    [
      "add to a closed object",
      object({}, { additionalProperties: false }),
      object({ a: text }, { additionalProperties: false }),
      "BACKWARD",
    ],
    ["require a property", object({ a: text }), object({ a: text }, { required: ["a"] }), "FORWARD"],
    ["widen", object({ a: { type: "integer" } }), object({ a: { type: "number" } }), "BACKWARD"],
    ["change a type", object({ a: text }), object({ a: { type: "boolean" } }), ""],
    ["make nullable", object({ a: text }), object({ a: { oneOf: [{ type: "null" }, text] } }), "BACKWARD"],
    ["add a limit", object({ a: text }), object({ a: { ...text, maxLength: 3 } }), "FORWARD"],
    ["add to an enum", object({ a: { enum: [1] } }), object({ a: { enum: [1, 2] } }), "BACKWARD"],
    [
      "keep a recursion",
      object({ a: { $ref: "#" } }),
      object({ a: { $ref: "#" } }, { title: "T" }),
      "BACKWARD FORWARD",
    ],
  ],
};

describe.each(["AVRO", "PROTOBUF", "JSON"] as const)("%s", (schemaType) => {
  test.each(CHANGES[schemaType])("%s", (_, before, after, directions) => {
    const [earlier, next] = [before, after].map((schema) => ({ schemaType, schema, imports: [] }));
    const holds = (level: "BACKWARD" | "FORWARD" | "FULL" | "NONE") => violations(level, next, earlier, 1).length === 0;
    expect((["BACKWARD", "FORWARD"] as const).filter(holds).join(" ")).toBe(directions);
    expect([holds("FULL"), holds("NONE")]).toEqual([directions === "BACKWARD FORWARD", true]);
  });
});
