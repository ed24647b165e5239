import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Code } from "../../src/codegen/code.ts";
import { emitExpression } from "../../src/dataflow/expressions/emit-expression.ts";
import { evaluateConstant } from "../../src/dataflow/expressions/evaluate.ts";
import { compileLike } from "../../src/dataflow/expressions/like.ts";
import { typeExpression } from "../../src/planner/expressions/type-expression.ts";
import { parseExpression } from "../../src/sql/parser.ts";
import { integer, ValueError } from "../../src/types/value.ts";
import { compileSql, evaluateSql, scopeOf } from "../support/expressions.ts";

const scope = scopeOf("n INT, nothing INT, unknown BOOLEAN, s STRING, days INT, rowtime BIGINT");
const row = [7, null, null, "river", 2, 86_400_000];

test.each([
  ["n / 2", "3", "INTEGER"],
  ["-n % 4", "-3", "INTEGER"],
  ["CAST(0 * -n AS DOUBLE)", "0.0", "DOUBLE"],
  ["-CAST(n - n AS DOUBLE)", "-0.0", "DOUBLE"],
  ["n + 2147483648", "2147483655", "BIGINT"],
  ["9007199254740991 + n", "9007199254740998", "BIGINT"],
  ["n + 0.25", "7.25", "DECIMAL(13, 2)"],
  ["1.5 * 0.25", "0.375", "DECIMAL(6, 3)"],
  ["2.0 / 3.0", "0.666667", "DECIMAL(8, 6)"],
  ["n / 2e0", "3.5", "DOUBLE"],
  ["n + nothing", "null", "INTEGER"],
  ["s + '!'", '"river!"', "STRING"],
  ["CASE WHEN unknown THEN 1 WHEN n > 1 THEN 2.5 END", "2.5", "DECIMAL(11, 1)"],
  ["CASE n WHEN 1 THEN 'one' WHEN 7 THEN 'seven' ELSE 'many' END", '"seven"', "STRING"],
  ["CASE WHEN n = 7 THEN 1 ELSE n / 0 END", "1", "INTEGER"],
  ["ARRAY[1, '2', NULL, 3000000000]", "[1,2,null,3000000000]", "ARRAY<BIGINT>"],
  ["ARRAY['a', 1.50, TRUE]", '["a","1.50","true"]', "ARRAY<STRING>"],
  ["ARRAY[STRUCT(a := 1), STRUCT(b := s)][-1]", '{"A":null,"B":"river"}', "STRUCT<`A` INTEGER, `B` STRING>"],
  ["ARRAY[ARRAY[n][0], ARRAY[n][2], ARRAY[n][-2], ARRAY[n][1]]", "[null,null,null,7]", "ARRAY<INTEGER>"],
  ["MAP('__proto__' := n)['__proto__']", "7", "INTEGER"],
  ["MAP(s := n)['constructor']", "null", "INTEGER"],
  ["MAP(ARRAY[1] := s)[ARRAY[1]]", '"river"', "STRING"],
  ["CAST(NULL AS STRUCT<a INT>)->a", "null", "INTEGER"],
  ["CAST(-2.5 AS INT)", "-2", "INTEGER"],
  ["CAST(-2.55 AS DECIMAL(2, 1))", "-2.6", "DECIMAL(2, 1)"],
  ["CAST(1.005e0 AS DECIMAL(3, 2))", "1.01", "DECIMAL(3, 2)"],
  ["CAST(' 9223372036854775807 ' AS BIGINT)", "9223372036854775807", "BIGINT"],
  ["CAST(1e7 AS STRING)", '"1.0E7"', "STRING"],
  [
    "CAST(STRUCT(a := ARRAY[1, NULL], b := MAP(s := 0.10)) AS STRING)",
    '"Struct{A=[1, null],B={river=0.10}}"',
    "STRING",
  ],
  ["CAST(STRUCT(a := n, b := 2) AS STRUCT<c INT, a STRING>)", '{"C":null,"A":"7"}', "STRUCT<`C` INTEGER, `A` STRING>"],
  ["CAST(CAST('1969-12-31T23:00' AS TIMESTAMP) AS DATE)", '"1969-12-31"', "DATE"],
  ["DATEADD(days, days, '2031-03-04')", '"2031-03-06"', "DATE"],
  ["IFNULL(nothing, 0.5)", "0.5", "DECIMAL(11, 1)"],
  ["GREATEST(rowtime, 0)", "86400000", "BIGINT"],
  ["LEN(NULL)", "null", "INTEGER"],
  ["TRANSFORM(ARRAY[1, 2], n => REDUCE(ARRAY[10], days, (s, m) => s + m * n))", "[12,22]", "ARRAY<INTEGER>"],
  ["TRANSFORM(ARRAY[1, NULL], x => IFNULL(x + 1, 0))", "[2,0]", "ARRAY<INTEGER>"],
])("%s is %s", (sql, json, type) => {
  expect(evaluateSql(sql, scope, row)).toEqual({ json, type, errors: [] });
});

test.each([
  ["nothing = nothing", false],
  ["nothing <> 1", false],
  ["nothing IS NOT DISTINCT FROM nothing", true],
  ["n IS DISTINCT FROM NULL", true],
  ["unknown AND FALSE", false],
  ["unknown AND TRUE", null],
  ["unknown OR TRUE", true],
  ["NOT unknown", null],
  ["n = 7 OR n / 0 = 1", true],
  ["n = 7.00", true],
  ["9007199254740993 > 9007199254740992", true],
  ["n BETWEEN 7 AND 7.5", true],
  ["n IN (1, '7', NULL)", true],
  ["n IN (1, nothing, days + 5)", true],
  ["nothing IN (NULL, nothing)", false],
  ["n NOT IN (1, NULL)", true],
  ["ARRAY[n, NULL] IN (ARRAY['7', NULL])", true],
  ["MAP('a' := 1, 'b' := 2) = MAP('b' := 2, 'a' := 1)", true],
  ["TO_BYTES('a', 'utf8') < TO_BYTES('b', 'utf8')", true],
  ["rowtime = '1970-01-02T01:00+01:00'", true],
  ["CAST('2031-03-04' AS DATE) < CAST('2031-03-04T01' AS TIMESTAMP)", true],
  ["s LIKE 'r_v%'", true],
  ["s NOT LIKE s + '_'", true],
  ["'50%' LIKE '__!%' ESCAPE '!'", true],
  ["'500' LIKE '__!%' ESCAPE '!'", false],
  ["CAST(NULL AS STRING) LIKE '%'", null],
])("%s is %s", (sql, truth) => {
  expect(evaluateSql(sql, scope, row)).toEqual({ json: String(truth), type: "BOOLEAN", errors: [] });
});

test.each([
  ["n / 0", "division by zero"],
  ["1.5 % (n - n)", "division by zero"],
  ["1.5 / (n - n)", "division by zero"],
  ["2147483647 + n", "range of INTEGER"],
  ["-(-2147483641 - n)", "range of INTEGER"],
  ["9223372036854775807 * n", "range of BIGINT"],
  ["CAST(3e9 AS INT)", "range of INTEGER"],
  ["CAST(0e0 / 0e0 AS BIGINT)", "NaN"],
  ["CAST(s AS INT)", "not an integer"],
  ["CAST(9.96 AS DECIMAL(2, 1))", "does not fit"],
  ["TRANSFORM(ARRAY[1, NULL], x => x + 1)", "arithmetic on NULL"],
])("%s gives NULL and reports %s", (sql, cause) => {
  const { json, errors } = evaluateSql(sql, scope, row);
  expect(json).toBe("null");
  expect(errors).toEqual([expect.objectContaining({ message: expect.stringContaining(cause) })]);
});

test("a constant that fails throws", () => {
  const evaluate = (sql: string) => evaluateConstant(typeExpression(parseExpression(sql), scope), scope);
  expect(evaluate("ARRAY[1 + 1]")).toEqual([2]);
  expect(() => evaluate("ARRAY[1 / 0]")).toThrow(ValueError);
});

test("users' text stays out of generated code", () => {
  const code = new Code();
  const sql = "STRUCT(`secret` := MAP('secret' := TRANSFORM(ARRAY[s], secret => secret LIKE 'secret'))['secret'])";
  const context = { ...scope, columns: ["c0", "c1", "c2", "c3"], onError() {} };
  emitExpression(code, typeExpression(parseExpression(sql), scope), context);
  expect(code.source).not.toMatch(/secret/i);
});

test("thousands of alternatives compile", () => {
  const numbers = Array.from({ length: 3000 }, (_, index) => 3006 - index);
  expect(evaluateSql(numbers.map((number) => `n = ${number}`).join(" OR "), scope, row).json).toBe("true");
  const branches = numbers.map((number) => `WHEN ${number} THEN ${-number}`).join(" ");
  expect(evaluateSql(`CASE n ${branches} END`, scope, row).json).toBe("-7");
});

describe("exact arithmetic agrees with BigInt", () => {
  const OPERATIONS: Record<string, (a: bigint, b: bigint) => bigint> = {
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "%": (a, b) => a % b,
  };
  const abs = (value: bigint) => (value < 0n ? -value : value);
  /** Any size below 2^bits, and often close to a power of two. */
  const whole = (bits: number) =>
    fc
      .tuple(fc.integer({ min: 0, max: bits }), fc.bigInt(-3n, 3n), fc.bigInt(), fc.boolean(), fc.boolean())
      .map(
        ([size, offset, noise, isNear, isNegative]) =>
          (isNear ? 2n ** BigInt(size) + offset : noise % 2n ** BigInt(size)) * (isNegative ? -1n : 1n),
      )
      .map((value) => BigInt.asIntN(bits + 1, value));

  function check(type: string, operator: string, bits: number, expected: (a: bigint, b: bigint) => bigint | null) {
    const { run } = compileSql(`a ${operator} b`, scopeOf(type));
    const property = fc.property(whole(bits), whole(bits), (a, b) => {
      const result = b === 0n && "/%".includes(operator) ? null : expected(a, b);
      expect(run(integer(a), integer(b))).toBe(result === null ? null : integer(result));
    });
    fc.assert(property, { seed: 1, numRuns: 1500 });
  }

  test.each(Object.entries(OPERATIONS))("INTEGER and BIGINT %s", (operator, operation) => {
    for (const [type, bits] of [
      ["INT", 32],
      ["BIGINT", 64],
    ] as const) {
      check(`a ${type}, b ${type}`, operator, bits - 1, (a, b) => {
        const result = operation(a, b);
        return BigInt.asIntN(bits, result) === result ? result : null;
      });
    }
  });

  test.each(
    [
      [12, 39],
      [25, 80],
    ].flatMap((size) => Object.keys(OPERATIONS).map((operator) => [operator, ...size] as const)),
  )("DECIMAL %s at precision %i", (operator, precision, bits) => {
    check(`a DECIMAL(${precision}, 1), b DECIMAL(${precision}, 3)`, operator, bits, (a, b) => {
      if (operator !== "/") return OPERATIONS[operator](operator === "*" ? a : a * 100n, b);
      // The quotient's scale is the left scale plus the right precision plus one.
      const size = (2n * abs(a) * 10n ** BigInt(precision + 4) + abs(b)) / (2n * abs(b));
      return a < 0n === b < 0n ? size : -size;
    });
  });
});

describe("LIKE", () => {
  test("agrees with a regular expression", () => {
    const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    const property = fc.property(
      text("a", "b", "\n", "🌊"),
      text("a", "b", "🌊", "%", "%", "_"),
      (subject, pattern) => {
        const expression = new RegExp(`^${pattern.replaceAll("%", ".*").replaceAll("_", ".")}$`, "su");
        expect(compileLike(pattern)(subject)).toBe(expression.test(subject));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });

  test("answers for a pattern on which backtracking would never end", () => {
    expect(compileLike(`${"%a_".repeat(200)}%b`)("a".repeat(20_000))).toBe(false);
  });
});
