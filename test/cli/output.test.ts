import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { rowFormatter } from "../../src/cli/output/rows.ts";
import { type OutputFormat, Screen } from "../../src/cli/output/screen.ts";
import { Table } from "../../src/cli/output/table.ts";
import { widthOf } from "../../src/cli/output/text.ts";
import { JsonNumber } from "../../src/types/json.ts";
import { INTEGER, STRING } from "../../src/types/sql-type.ts";

function table(titles: string[], screenWidth: number, style = {}) {
  return new Table(
    titles.map((title) => ({ title })),
    () => ({ screenWidth, columnWidth: 0, wraps: true, ...style }),
  );
}

function formatted(format: OutputFormat, text: string, isTTY = false) {
  const screen = new Screen(format, { isTTY, columns: 80 } as never);
  return rowFormatter([{ name: "A", type: STRING }], screen)([{ cells: [text], isTombstone: false }]);
}

describe("tables", () => {
  it("aligns wide characters, and wraps only the widest column", () => {
    expect(
      table(["ID", "TEXT"], 20).lines([
        ["日本", "one two three four five"],
        ["e\u0301", "👩‍👩‍👧"],
      ]),
    ).toEqual([
      " ID   | TEXT",
      "------+-------------",
      " 日本 | one two",
      "      | three four",
      "      | five",
      " e\u0301    | 👩‍👩‍👧",
    ]);
  });

  it("cuts cells short when wrapping is off", () => {
    expect(table(["A"], 80, { columnWidth: 5, wraps: false }).lines([["日本語です"]])[2]).toBe(" 日本…");
  });

  it("lists a row's fields when the columns cannot fit", () => {
    const lines = table(["FIRST", "SECOND", "THIRD"], 20).lines([["12345678", "b", "c"]]);
    expect(lines.slice(1)).toEqual([" FIRST  | 12345678", " SECOND | b", " THIRD  | c"]);
  });

  it("repeats the header on a terminal only when a column grows", () => {
    const live = table(["A"], 80);
    live.lines([["ab"]]);
    expect(live.lines([["c"]])).toEqual([" c"]);
    expect(live.lines([["defg"]])).toEqual(["", " A", "-----", " defg"]);
  });

  it("never exceeds the terminal, nor loses a character", () => {
    const cell = fc.string({ unit: fc.constantFrom("a", "日", "😀", " "), maxLength: 60, size: "max" });
    fc.assert(
      fc.property(fc.array(cell, { minLength: 1, maxLength: 8 }), fc.integer({ min: 20, max: 120 }), (row, width) => {
        const lines = table(
          row.map((_, index) => `C${index}`),
          width,
        ).lines([row]);
        expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
        expect(lines.join("").match(/[a日😀]/gu)?.length).toBe(row.join("").match(/[a日😀]/gu)?.length);
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});

describe("data stays text", () => {
  const STEERING = "a\x1b[2J\x07\r\n\x9b\x7f\u202eb";

  it.each(["table", "json", "csv"] as const)("no control character reaches a terminal in %s", (format) => {
    expect(formatted(format, STEERING, true).join("")).toMatch(/^[ -~]+$/);
  });

  it("JSON and CSV files hold the exact text", () => {
    expect(JSON.parse(formatted("json", STEERING)[0])).toEqual({ A: STEERING });
    expect(parse(formatted("csv", `${STEERING}",`).join("\n"))).toEqual([["A"], [`${STEERING}",`]]);
  });

  it.each(["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1"])("CSV keeps %j from being a formula", (text) => {
    expect(parse(formatted("csv", text)[1])).toEqual([[`'${text}`]]);
  });

  it("CSV leaves numbers alone, and tells NULL from empty text", () => {
    const columns = [INTEGER, STRING, STRING].map((type) => ({ name: "=", type }));
    const rows = [{ cells: [new JsonNumber("-1"), null, ""], isTombstone: false }];
    expect(rowFormatter(columns, new Screen("csv"))(rows)).toEqual(["'=,'=,'=", '-1,,""']);
  });
});
