import fc from "fast-check";
import { expect, test } from "vitest";
import { kafkaFormat } from "../../src/formats/kafka/kafka-format.ts";
import { noneFormat } from "../../src/formats/none/none-format.ts";
import { BIGINT, BOOLEAN, BYTES, DOUBLE, INTEGER, STRING } from "../../src/types/sql-type.ts";
import { presentValuesOf } from "../support/arbitraries.ts";
import { codecOf, columnsOf } from "../support/codecs.ts";

test.each([
  [INTEGER, 7, "00000007"],
  [BIGINT, -2, "fffffffffffffffe"],
  [DOUBLE, 1.5, "3ff8000000000000"],
  [STRING, "é", "c3a9"],
  [BYTES, Buffer.from([0, 255]), "00ff"],
])("KAFKA writes %j as Java does, and reads it back", (type, example, hex) => {
  const { read, write } = codecOf(kafkaFormat, columnsOf({ K: type }));
  expect(write([example])?.toString("hex")).toBe(hex);
  expect(write([null])).toBeNull();
  const property = fc.property(presentValuesOf(type), (value) => {
    expect(read(write([value]) as Buffer, "x")).toEqual([value]);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test("KAFKA refuses what it cannot hold", () => {
  expect(() => codecOf(kafkaFormat, columnsOf({ K: BOOLEAN }))).toThrow(/does not support type BOOLEAN/);
  expect(() => codecOf(kafkaFormat, columnsOf({ A: STRING, B: STRING }))).toThrow(/single column/);
  expect(() => codecOf(kafkaFormat, columnsOf({ K: INTEGER })).read("abc")).toThrow(/takes 4 bytes, not 3/);
});

test("NONE has no columns, ignores what it reads and writes null", () => {
  expect(() => codecOf(noneFormat, columnsOf({ K: STRING }))).toThrow(/holds no columns/);
  expect(codecOf(noneFormat, []).read("anything")).toEqual([]);
  expect(codecOf(noneFormat, []).write([])).toBeNull();
});
