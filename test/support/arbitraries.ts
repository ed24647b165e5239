import fc from "fast-check";
import { arrayOf, decimalOf, type Field, mapOf, type SqlType, STRING, structOf } from "../../src/types/sql-type.ts";
import { DAY_MS } from "../../src/types/time.ts";
import { integer, type Value } from "../../src/types/value.ts";

/** Well-formed text of every kind: plain, full of characters that formats escape, and beyond ASCII. */
export const texts = fc.oneof(
  fc.string({ maxLength: 30 }),
  fc.string({ unit: fc.constantFrom(...'ab ",;:\\/\n\r\t\0\x1f\x7f#é€😀') }),
  fc.string({ unit: "binary" }),
);

const PLAIN_KINDS = ["BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "STRING", "BYTES", "TIME", "DATE", "TIMESTAMP"] as const;

export const scalarTypes: fc.Arbitrary<SqlType> = fc.oneof(
  { weight: 5, arbitrary: fc.constantFrom(...PLAIN_KINDS).map((kind) => ({ kind })) },
  fc
    .tuple(fc.integer({ min: 1, max: 38 }), fc.nat(38))
    .map(([digits, scale]) => decimalOf(digits, scale % (digits + 1))),
);

/** One to six fields, with distinct names that every format takes. */
export function fieldsOf(types: fc.Arbitrary<SqlType>): fc.Arbitrary<Field[]> {
  const name = fc.stringMatching(/^[A-Z][A-Z0-9_]{0,20}$/);
  return fc.uniqueArray(fc.record({ name, type: types }), { minLength: 1, maxLength: 6, selector: ({ name }) => name });
}

function typesWithin(depth: number): fc.Arbitrary<SqlType> {
  if (depth === 0) return scalarTypes;
  const inner = typesWithin(depth - 1);
  return fc.oneof(
    { weight: 5, arbitrary: scalarTypes },
    inner.map((element) => arrayOf(element)),
    inner.map((value) => mapOf(STRING, value)),
    fieldsOf(inner).map(structOf),
  );
}

/** Any column type, nested up to three deep. Maps have STRING keys. */
export const sqlTypes = typesWithin(3);

/** Integers of every length up to `most`. */
function integersUpTo(most: bigint): fc.Arbitrary<Value> {
  return fc
    .tuple(fc.bigInt(-most, most), fc.oneof(fc.constant(0), fc.nat(String(most).length)))
    .map(([value, dropped]) => integer(value / 10n ** BigInt(dropped)));
}

export function presentValuesOf(type: SqlType): fc.Arbitrary<Value> {
  switch (type.kind) {
    case "NULL":
      return fc.constant(null);
    case "BOOLEAN":
      return fc.boolean();
    case "INTEGER":
      return fc.integer();
    case "BIGINT":
      return integersUpTo(2n ** 63n - 1n);
    case "DOUBLE":
      return fc.oneof(
        fc.double(),
        fc.tuple(fc.integer(), fc.nat(12)).map(([digits, scale]) => digits / 10 ** scale),
      );
    case "DECIMAL":
      return integersUpTo(10n ** BigInt(type.precision) - 1n);
    case "STRING":
      return texts;
    case "BYTES":
      return fc.uint8Array().map((bytes) => Buffer.from(bytes));
    case "TIME":
      return fc.nat(DAY_MS - 1);
    case "DATE":
      return fc.integer({ min: -100_000, max: 100_000 });
    case "TIMESTAMP":
      return fc.integer({ min: -100_000 * DAY_MS, max: 100_000 * DAY_MS });
    case "ARRAY":
      return fc.array(valuesOf(type.element), { maxLength: 4 });
    case "MAP":
      return fc
        .array(fc.tuple(presentValuesOf(type.key), valuesOf(type.value)), { maxLength: 4 })
        .map((entries) => new Map(entries));
    case "STRUCT":
      return rowsOf(type.fields);
  }
}

/** Values of `type`, with NULLs at every level. */
export function valuesOf(type: SqlType): fc.Arbitrary<Value> {
  return fc.option(presentValuesOf(type), { freq: 6 });
}

export function rowsOf(columns: readonly Field[]): fc.Arbitrary<Value[]> {
  return fc.tuple(...columns.map(({ type }) => valuesOf(type)));
}
