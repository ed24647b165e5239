import fc from "fast-check";
import { expect, test } from "vitest";
import { doubleToDecimal, fitDecimal, parseDecimal } from "../../src/types/decimal.ts";
import { decimalOf } from "../../src/types/sql-type.ts";

function outcome(convert: () => unknown): unknown {
  try {
    return convert();
  } catch (error) {
    return String(error);
  }
}

test("a double becomes the decimal that its printed digits round to", () => {
  const written = fc
    .tuple(fc.integer(), fc.constantFrom("", "5", "4999999", "5000001"), fc.nat(18))
    .map(([digits, tail, places]) => Number(`${digits}${tail}e-${places}`));
  const doubles = fc.oneof(written, fc.double({ noNaN: true, noDefaultInfinity: true }));
  const property = fc.property(doubles, fc.integer({ min: 1, max: 12 }), fc.nat(18), (value, whole, scale) => {
    const type = decimalOf(whole + scale, scale);
    expect(outcome(() => doubleToDecimal(value, type))).toBe(
      outcome(() => fitDecimal(parseDecimal(String(value)), type, "half-up")),
    );
  });
  fc.assert(property, { seed: 6, numRuns: 20_000 });
});
