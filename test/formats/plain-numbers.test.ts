import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteWriter } from "../../src/bytes/byte-writer.ts";
import { PlainNumberReader } from "../../src/bytes/plain-number-reader.ts";
import { writeDecimal, writeDouble, writeWhole } from "../../src/formats/plain-numbers.ts";
import { decimalText } from "../../src/types/decimal.ts";
import { doubleText } from "../../src/types/double.ts";
import { BIGINT, DOUBLE } from "../../src/types/sql-type.ts";
import type { Integer } from "../../src/types/value.ts";
import { presentValuesOf } from "../support/arbitraries.ts";

const RUNS = { seed: 6, numRuns: 5000 };

function written(write: (out: ByteWriter) => void): string {
  const out = new ByteWriter(1);
  write(out);
  return out.view().toString();
}

test("the byte writers give the text that the types define", () => {
  const integers = fc.oneof(presentValuesOf(BIGINT), fc.maxSafeInteger()) as fc.Arbitrary<Integer>;
  const doubles = presentValuesOf(DOUBLE) as fc.Arbitrary<number>;
  const property = fc.property(integers, fc.nat(20), doubles, (whole, scale, double) => {
    expect(written((out) => writeWhole(out, whole))).toBe(String(whole));
    expect(written((out) => writeDecimal(out, whole, scale))).toBe(decimalText(whole, scale));
    expect(written((out) => writeDouble(out, double))).toBe(doubleText(double));
  });
  fc.assert(property, RUNS);
});

test("the reader is exact, and declines no number of up to 15 digits", () => {
  const property = fc.property(fc.stringMatching(/^-?(0|[1-9]\d{0,17})(\.\d{1,24})?$/), (text) => {
    const reader = new PlainNumberReader();
    reader.open(Buffer.from(text), 0, text.length);
    const value = reader.double();
    if (value === undefined) expect(text.replace(/\D/g, "").length).toBeGreaterThan(15);
    else expect([value, reader.at]).toEqual([Number(text), text.length]);
  });
  fc.assert(property, RUNS);
});
