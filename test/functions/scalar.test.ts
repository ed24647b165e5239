import fc from "fast-check";
import { expect, test } from "vitest";
import { ValueError } from "../../src/types/value.ts";
import { compileSql, evaluateSql, scopeOf } from "../support/expressions.ts";

test.each([
  ["ROUND(CAST(-12.5 AS DECIMAL(6, 2)))", "-12", "DECIMAL(4, 0)"],
  ["ROUND(CAST(0.5 AS DECIMAL(2, 2)))", "1", "DECIMAL(1, 0)"],
  ["ROUND(98765432109876543.215, 2)", "98765432109876543.220", "DECIMAL(20, 3)"],
  ["ROUND(12.5, -2147483647)", "0.0", "DECIMAL(3, 1)"],
  ["ROUND(CAST(-0.2 AS DOUBLE), 0)", "0.0", "DOUBLE"],
  ["ROUND(1e18)", "1000000000000000000", "BIGINT"],
  ["TRUNC(-1.99, 1)", "-1.90", "DECIMAL(3, 2)"],
  ["CEIL(-1.5)", "-1.0", "DECIMAL(2, 1)"],
  ["ABS(-9007199254740993)", "9007199254740993", "BIGINT"],
  ["LEAST(100.5, 0.125, NULL)", "0.125", "DECIMAL(6, 3)"],
  [
    "GENERATE_SERIES(9007199254740991, 9007199254740993)",
    "[9007199254740991,9007199254740992,9007199254740993]",
    "ARRAY<BIGINT>",
  ],
  ["ENTRIES(MAP('a' := true), false)", '[{"K":"a","V":true}]', "ARRAY<STRUCT<`K` STRING, `V` BOOLEAN>>"],
  ["ARRAY_DISTINCT(ARRAY[TO_BYTES('a', 'utf8'), TO_BYTES('a', 'utf8')])", '["YQ=="]', "ARRAY<BYTES>"],
  ["LPAD(TO_BYTES('03', 'hex'), 4, TO_BYTES('0102', 'hex'))", '"AQIBAw=="', "BYTES"],
  ["SPLIT(TO_BYTES('a--', 'utf8'), TO_BYTES('-', 'utf8'))", '["YQ==","",""]', "ARRAY<BYTES>"],
  ["INSTR('aaa', 'aa', -1, 3)", "0", "INTEGER"],
  ["INSTR(NULL, 'a')", "0", "INTEGER"],
  ["MASK_KEEP_RIGHT('ab', 5)", '"ab"', "STRING"],
  ["REGEXP_REPLACE('ab', '(?<first>a)', '$12${first}\\$')", '"a2a$b"', "STRING"],
  ["JSON_ARRAY_CONTAINS('[9007199254740993]', 9007199254740992)", "false", "BOOLEAN"],
  ["JSON_ARRAY_CONTAINS('[1e2, null]', 100)", "true", "BOOLEAN"],
  [`EXTRACTJSONFIELD('{"a": 1}', '$.constructor')`, "null", "STRING"],
  [`JSON_RECORDS('{"__proto__": 1}')`, '{"__proto__":"1"}', "MAP<STRING, STRING>"],
  ["TO_JSON_STRING(ARRAY[SQRT(-1), SQRT(4)])", '"[\\"NaN\\",2.0]"', "STRING"],
  ["REDUCE(CAST(NULL AS ARRAY<INT>), 5, (s, x) => s + x)", "5", "INTEGER"],
  ["DATE_TRUNC('hours', FROM_UNIXTIME(-1))", '"1969-12-31T23:00:00.000"', "TIMESTAMP"],
])("%s", (sql, json, type) => {
  expect(evaluateSql(sql)).toEqual({ json, type, errors: [] });
});

test.each([
  ["ABS(-9223372036854775807 - 1)", /range of BIGINT/],
  ["ROUND(1e19)", /range of BIGINT/],
  ["ROUND(SQRT(-1))", /not finite/],
  ["LPAD('secret', 2147483647, 'x')", /longer than/],
  ["REPLACE(RPAD('', 5000, 'a'), 'a', RPAD('secret', 5000, 'b'))", /longer than/],
  ["GENERATE_SERIES(0, 9223372036854775807)", /more than 1000000/],
  ["DATEADD(DAYS, 2147483647, FROM_DAYS(1))", /does not fit DATE/],
  ["FROM_UNIXTIME(9223372036854775807)", /does not fit TIMESTAMP/],
  ["TIMESTAMPTOSTRING(9223372036854775807, 'yyyy', 'Europe/Oslo')", /beyond the year/],
  ["PARSE_DATE('secret', 'yyyy')", /does not match/],
  ["TO_BYTES('a', 'secret')", /must be one of hex, utf8, ascii, base64/],
  ["INT_FROM_BYTES(TO_BYTES('secret', 'utf8'))", /must have 4 bytes/],
  ["JSON_KEYS('secret')", /invalid JSON/],
  ["EXTRACTJSONFIELD('{}', 'secret')", /the path/],
  ["REGEXP_EXTRACT('(secret', 'a')", /not closed/],
  ["REGEXP_REPLACE('a', 'a', 'secret$')", /stray/],
  ["URL_EXTRACT_HOST('secret url')", /not a valid URL/],
  ["TRANSFORM(MAP('a' := 1, 'b' := 2), (k, v) => 'secret', (k, v) => v)", /same key/],
])("%s is NULL, with a reason that quotes no value", (sql, reason) => {
  const { json, errors } = evaluateSql(sql);
  expect(json).toBe("null");
  expect(errors).toEqual([expect.any(ValueError)]);
  expect(String(errors[0])).toMatch(reason);
  expect(String(errors[0])).not.toContain("secret");
});

test.each([
  ["DATE_TRUNC('fortnight', FROM_UNIXTIME(0))", /unit must be one of/],
  ["ARRAY_SORT(ARRAY[ARRAY[1]])", /must not be arrays/],
])("%s is refused", (sql, reason) => {
  expect(() => compileSql(sql)).toThrow(reason);
});

test("patterns may differ from row to row, and a bad one spoils only its own rows", () => {
  const { run } = compileSql("REGEXP_EXTRACT(p, 'ab12')", scopeOf("p STRING"));
  expect(["\\d+", "(", "(", "[a-z]+", "\\d+"].map((pattern) => run(pattern))).toEqual(["12", null, null, "ab", "12"]);
});

test.each(["ROUND", "TRUNC"])("%s of a DOUBLE agrees with that of the DECIMAL it prints as", (name) => {
  const sql = `${name}(CAST(x AS DOUBLE), places) = CAST(${name}(x, places) AS DOUBLE)`;
  const { run } = compileSql(sql, scopeOf("x DECIMAL(14, 3), places INT"));
  const unscaled = fc.oneof(fc.integer({ min: -5000, max: 5000 }), fc.integer({ min: -1e12, max: 1e12 }));
  fc.assert(
    fc.property(unscaled, fc.integer({ min: -3, max: 5 }), (x, places) => run(x, places) === true),
    { seed: 1, numRuns: 2000 },
  );
});

test("REPLACE replaces from left to right, in short texts and long ones", () => {
  const word = (maxLength: number) => fc.string({ unit: fc.constantFrom("a", "b", "$"), maxLength, size: "max" });
  const property = fc.property(word(400), word(2), word(3), (text, search, replacement) => {
    const expected = text.replaceAll(search, () => replacement);
    expect(evaluateSql(`REPLACE('${text}', '${search}', '${replacement}')`)).toMatchObject({ json: `"${expected}"` });
  });
  fc.assert(property, { seed: 2 });
});
