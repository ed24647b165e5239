import { expect, test } from "vitest";
import { JavaRegex } from "../../src/functions/java/regex.ts";
import { ValueError } from "../../src/types/value.ts";

function matches(pattern: string, text: string, group = 0) {
  const found: (string | null)[] = [];
  new JavaRegex(pattern).search(text, (match) => found.push(match.group(group)) > 0);
  return found;
}

const CASES: [pattern: string, text: string, found: string[]][] = [
  ["[a-z&&[^aeiou]]+", "stream", ["str", "m"]],
  ["[]a-]+", "b]-a", ["]-a"]],
  ["\\Qa.b\\E+", "axb a.bb", ["a.bb"]],
  ["\\p{Alpha}+", "naïve", ["na", "ve"]],
  ["\\p{IsGreek}+|\\p{Lu}", "αβ Éa", ["αβ", "É"]],
  ["\\s", "\v\u00a0", ["\v"]],
  [".+", "a\r\nb\u2028c", ["a", "b", "c"]],
  ["(?s).+", "a\nb", ["a\nb"]],
  ["\\w+$", "ab cd\n", ["cd"]],
  ["(?m)^\\w", "a\r\nb\rc", ["a", "b", "c"]],
  ["\\bl\\w+", "élan lake", ["lake"]],
  ["(?i)é|k", "ÉK", ["K"]],
  ["(?iu)é", "É", ["É"]],
  ["(a(?i)b)c", "aBC aBc", ["aBc"]],
  ["(?x) a \\  b # note", "a b", ["a b"]],
  ["\\x41\\u0042\\0103\\x{1F30A}", "ABC🌊", ["ABC🌊"]],
  ["a*", "🌊a", ["", "a", ""]],
  ["(?<=\\$)\\d+(?!%)", "$12 34", ["12"]],
  ["(?<letter>\\w)\\k<letter>|(\\d)-\\2", "ebb 1-1", ["bb", "1-1"]],
  ["a++a|(?>b|bc)d", "aa bcd bd", ["bd"]],
  ["a{1001}", "a".repeat(1002), ["a".repeat(1001)]],
];

test.each(CASES)("%s", (pattern, text, found) => {
  expect(matches(pattern, text)).toEqual(found);
});

// A branch that never matches but could backtrack without bound moves the search to RE2, or under the time limit.
test.each(CASES)("%s, where backtracking has no bound", (pattern, text, found) => {
  expect(matches(`(?:@+)+@|${pattern}`, text)).toEqual(found);
});

test("groups keep their numbers beside an atomic group, and an empty optional group is not NULL", () => {
  expect(matches("(a)*+(b)", "aab", 2)).toEqual(["b"]);
  expect(matches("(a*)?b", "b", 1)).toEqual([""]);
});

test.each(["(a", "a)", "[a", "a**", "{", "\\", "\\y", "[z-a]", "a{2,1}", "\\1", "\\p{Nothing}", "(".repeat(300)])(
  "refuses bad pattern %#",
  (pattern) => {
    expect(() => new JavaRegex(pattern)).toThrow(ValueError);
  },
);

test("a pattern that backtracks exponentially still gets its answer", () => {
  expect(matches("(a+)+$", `${"a".repeat(500)}!`)).toEqual([]);
});

test("one that RE2 cannot run is stopped, and works again afterwards", () => {
  const regex = new JavaRegex("(?=a)(a+)+$");
  expect(() => regex.search(`${"a".repeat(60)}!`, () => true)).toThrow(/took more than 1000 ms/);
  const ends: number[] = [];
  regex.search("aa", (match) => ends.push(match.end()) > 0);
  expect(ends).toEqual([2]);
});
