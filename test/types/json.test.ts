import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonText, MAX_JSON_DEPTH, parseJson } from "../../src/types/json.ts";
import { ValueError } from "../../src/types/value.ts";

test("numbers keep their text, and the last of two equal names wins", () => {
  const json = parseJson(' {"__proto__": [9223372036854775807, 1.50, -0E+3], "a": 1, "a": "\\u0041"}\n');
  expect(jsonText(json)).toBe('{"__proto__":[9223372036854775807,1.50,-0E+3],"a":"A"}');
});

test("it takes exactly the texts that JSON.parse takes, with the same meaning", () => {
  const tokens = [...'{}[]",:\\-+.eE01 \n\t\x01u', "true", "null", "fals", '"a"', '"\\u00e9"', '"a":'];
  const soup = fc.string({ unit: fc.constantFrom(...tokens), maxLength: 7 });
  const property = fc.property(fc.oneof(fc.json({ stringUnit: "binary" }), soup), (text) => {
    let expected: unknown;
    try {
      expected = JSON.parse(text);
    } catch {
      expect(() => parseJson(text)).toThrow(ValueError);
      return;
    }
    expect(JSON.parse(jsonText(parseJson(text)))).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("an error gives the cause and position, and none of the text", () => {
  expect(() => parseJson('{"secret" 1}')).toThrow(/^invalid JSON at position 10: expected a colon$/);
});

test("nesting has a limit", () => {
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  expect(jsonText(parseJson(nested(MAX_JSON_DEPTH)))).toBe(nested(MAX_JSON_DEPTH));
  expect(() => parseJson(nested(MAX_JSON_DEPTH + 1))).toThrow(/more than 1000 levels/);
});
