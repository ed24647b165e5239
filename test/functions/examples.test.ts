import { describe, expect, test } from "vitest";
import type { Example, SqlFunction } from "../../src/functions/declare.ts";
import { BUILT_IN_FUNCTIONS } from "../../src/functions/registry.ts";
import { aggregateSql, evaluateSql, tableSql } from "../support/expressions.ts";

function resultsOf({ kind }: SqlFunction, { sql, over = [] }: Example): string[] {
  if (kind === "AGGREGATE") return aggregateSql(sql, over);
  return [kind === "TABLE" ? tableSql(sql) : evaluateSql(sql).json];
}

describe.each(BUILT_IN_FUNCTIONS)("$name", (declared) => {
  test("has an example", () => {
    expect(declared.examples).not.toHaveLength(0);
  });

  test.each(declared.examples)("$sql", (example) => {
    const results = resultsOf(declared, example);
    expect(results).not.toHaveLength(0);
    for (const json of results) expect(JSON.parse(json)).toEqual(example.result);
  });
});

test("no two functions share a name or an alias", () => {
  const names = BUILT_IN_FUNCTIONS.flatMap(({ name, aliases = [] }) => [name, ...aliases]);
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});
