import { INTEGER, STRING } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import { type Example, overload, type ScalarFunction, scalarFunction } from "../declare.ts";
import { nullable, param } from "../pattern.ts";

/** What stands for upper-case letters, lower-case letters, digits and the rest. NULL keeps that kind. */
type Masks = readonly (string | null)[];

const TEXT = param("text", STRING);
const COUNT = param("count", INTEGER);
const MASKS = [
  nullable("upper", STRING),
  nullable("lower", STRING),
  nullable("digit", STRING),
  nullable("other", STRING),
] as const;

const DEFAULT_MASKS: Masks = ["X", "x", "n", "-"];
const KINDS = [/\p{Lu}/u, /\p{Ll}/u, /\p{Nd}/u, /./su];

const kindOf = (character: string): number => KINDS.findIndex((kind) => kind.test(character));
const ASCII_KINDS = Uint8Array.from({ length: 0x80 }, (_, code) => kindOf(String.fromCharCode(code)));

function firstCharacter(mask: string | null): string | null {
  if (mask === null) return null;
  const [first] = mask;
  if (first === undefined) throw new ValueError("a mask must be a character, or NULL");
  return first;
}

function masked(text: string, masks: Masks): string {
  let result = "";
  for (const character of text) {
    const code = character.charCodeAt(0);
    result += masks[code < 0x80 ? ASCII_KINDS[code] : kindOf(character)] ?? character;
  }
  return result;
}

export const mask = scalarFunction({
  name: "MASK",
  category: "STRING",
  summary:
    "Replaces upper-case letters with `X`, lower-case letters with `x`, digits with `n` and the rest with `-`, " +
    "or with the given characters. A NULL mask keeps characters of that kind.",
  overloads: [
    overload([TEXT], STRING, (text) => masked(text, DEFAULT_MASKS)),
    overload([TEXT, ...MASKS], STRING, (text, ...masks) => masked(text, masks.map(firstCharacter))),
  ],
  examples: [
    { sql: "MASK('Éa 42!')", result: "Xx-nn-" },
    { sql: "MASK('Ab-12', NULL, '*', '#', NULL)", result: "A*-##" },
  ],
});

/** `count` characters at one end are either all that is masked, or all that is kept. */
function partialMask(name: string, end: "first" | "last", fate: "masked" | "kept", example: Example): ScalarFunction {
  const masksHead = (end === "first") === (fate === "masked");
  const apply = (text: string, count: number, masks: Masks): string => {
    if (count < 0) throw new ValueError("the number of characters must not be negative");
    const cut = end === "first" ? count : Math.max(text.length - count, 0);
    const [head, tail] = [text.slice(0, cut), text.slice(cut)];
    return masksHead ? masked(head, masks) + tail : head + masked(tail, masks);
  };
  return scalarFunction({
    name,
    category: "STRING",
    summary: `Works as MASK does, but only the ${end} \`count\` characters are ${fate}.`,
    overloads: [
      overload([TEXT, COUNT], STRING, (text, count) => apply(text, count, DEFAULT_MASKS)),
      overload([TEXT, COUNT, ...MASKS], STRING, (text, count, ...masks) =>
        apply(text, count, masks.map(firstCharacter)),
      ),
    ],
    examples: [example],
  });
}

export const maskLeft = partialMask("MASK_LEFT", "first", "masked", {
  sql: "MASK_LEFT('AB12-cd34', 3)",
  result: "XXn2-cd34",
});

export const maskRight = partialMask("MASK_RIGHT", "last", "masked", {
  sql: "MASK_RIGHT('AB12-cd34', 3)",
  result: "AB12-cxnn",
});

export const maskKeepLeft = partialMask("MASK_KEEP_LEFT", "first", "kept", {
  sql: "MASK_KEEP_LEFT('AB12-cd34', 3)",
  result: "AB1n-xxnn",
});

export const maskKeepRight = partialMask("MASK_KEEP_RIGHT", "last", "kept", {
  sql: "MASK_KEEP_RIGHT('5500 1234', 4, '*', '*', '*', NULL)",
  result: "**** 1234",
});
