import { expect, test } from "vitest";
import { endsWithCompleteStatement, splitStatements } from "../../src/sql/script.ts";

test.each([
  ["", [], false],
  ["-- a;\n/* b; */", [], false],
  ["a; ;\n b ; -- c", ["a;", "b ;"], true],
  ["a ';' `;` \";\" ‘;’ /* ; */ b;", ["a ';' `;` \";\" ‘;’ /* ; */ b;"], true],
  ["a; b -- c;", ["a;", "b"], false],
  ["a; b 'it''s; c;", ["a;", "b 'it''s; c;"], false],
  ["a; /* b;", ["a;", "/* b;"], false],
  ["a \\\n b; \\", ["a \\\n b;"], true],
  ["a 'b’;", ["a 'b’;"], true],
])("splits %j", (text, statements, complete) => {
  expect(splitStatements(text).map(({ start, end }) => text.slice(start, end))).toEqual(statements);
  expect(endsWithCompleteStatement(text)).toBe(complete);
});

test.each([
  ["string", `'${"''".repeat(500_000)}'`],
  ["word", "é".repeat(1_000_000)],
  ["run of comments", `a ${"--\n".repeat(300_000)}`],
])("takes a very long %s", (_, text) => {
  expect(splitStatements(`${text};`)).toEqual([{ start: 0, end: text.length + 1 }]);
});
