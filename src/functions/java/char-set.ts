/** Sets of code points. Character classes are worked out here, so that both regex engines get the same plain ranges. */
import { ValueError } from "../../types/value.ts";
import { memoize } from "../memoize.ts";

/** Inclusive ranges, in order, that neither touch nor overlap. */
export type CharSet = readonly (readonly [first: number, last: number])[];

const LAST_CODE_POINT = 0x10ffff;

export function union(...sets: CharSet[]): CharSet {
  const merged: [number, number][] = [];
  for (const [first, last] of sets.flat().sort((left, right) => left[0] - right[0])) {
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  return merged;
}

export function complement(set: CharSet): CharSet {
  const firsts = [0, ...set.map(([, last]) => last + 1)];
  return firsts
    .map((first, index) => [first, (set[index]?.[0] ?? LAST_CODE_POINT + 1) - 1] as const)
    .filter(([first, last]) => first <= last);
}

export function intersection(left: CharSet, right: CharSet): CharSet {
  return complement(union(complement(left), complement(right)));
}

/** Reads our own notation, such as `a-z_`. */
export function charSet(ranges: string): CharSet {
  const code = (character: string): number => character.charCodeAt(0);
  return union(Array.from(ranges.matchAll(/(.)(?:-(.))?/gs), ([, first, last = first]) => [code(first), code(last)]));
}

function codePointsWhere(test: RegExp, lastCandidate: number): CharSet {
  const ranges: [number, number][] = [];
  for (let code = 0; code <= lastCandidate; code++) {
    if (!test.test(String.fromCodePoint(code))) continue;
    const previous = ranges.at(-1);
    if (previous?.[1] === code - 1) previous[1] = code;
    else ranges.push([code, code]);
  }
  return ranges;
}

/** The members of a JavaScript class, such as `\p{L}_`. It takes a scan of Unicode, so it is kept. */
export const unicodeSet = memoize(
  (body: string) => codePointsWhere(new RegExp(`[${body}]`, "u"), LAST_CODE_POINT),
  1000,
);

/** Adds the other letter case: of ASCII letters only, as in Java, unless `unicode`. */
export function ignoringCase(set: CharSet, unicode: boolean): CharSet {
  const others: [number, number][] = [];
  for (const [first, last] of intersection(set, unicode ? unicodeSet("\\p{Changes_When_Casemapped}") : POSIX.Alpha)) {
    for (let code = first; code <= last; code++) {
      const letter = String.fromCodePoint(code);
      for (const other of [letter.toLowerCase(), letter.toUpperCase()]) {
        const otherCode = other.codePointAt(0) ?? code;
        if (other.length === letter.length) others.push([otherCode, otherCode]);
      }
    }
  }
  return union(set, others);
}

export const POSIX = {
  Lower: charSet("a-z"),
  Upper: charSet("A-Z"),
  ASCII: charSet("\0-\x7f"),
  Alpha: charSet("a-zA-Z"),
  Digit: charSet("0-9"),
  Alnum: charSet("0-9a-zA-Z"),
  Punct: charSet("!-/:-@[-`{-~"),
  Graph: charSet("!-~"),
  Print: charSet(" -~"),
  Blank: charSet(" \t"),
  Cntrl: charSet("\0-\x1f\x7f"),
  XDigit: charSet("0-9a-fA-F"),
  Space: charSet(" \t-\r"),
} as const;

const ASCII_CLASSES = new Map<string, CharSet>(Object.entries(POSIX));

/** Java's names for properties that JavaScript names otherwise, in upper case and without `Is` or `java`. */
const PROPERTY_ALIASES = new Map(
  Object.entries({
    LETTER: "\\p{L}",
    DIGIT: "\\p{Nd}",
    LETTERORDIGIT: "\\p{L}\\p{Nd}",
    ALNUM: "\\p{Alphabetic}\\p{Nd}",
    LOWERCASE: "\\p{Lowercase}",
    UPPERCASE: "\\p{Uppercase}",
    TITLECASE: "\\p{Lt}",
    PUNCT: "\\p{P}",
    CONTROL: "\\p{Cc}",
    CNTRL: "\\p{Cc}",
    BLANK: "\\p{Zs}\\t",
    SPACE: "\\p{White_Space}",
    WHITESPACE: "\\p{White_Space}",
    SPACECHAR: "\\p{Z}",
  }),
);

/** The Unicode blocks that patterns commonly name. JavaScript has no table of blocks. */
const BLOCKS = new Map(
  Object.entries({
    BASICLATIN: "\0-\x7f",
    LATIN1SUPPLEMENT: "\x80-\xff",
    COMBININGDIACRITICALMARKS: "\u0300-\u036f",
    GREEK: "\u0370-\u03ff",
    CYRILLIC: "\u0400-\u04ff",
    HEBREW: "\u0590-\u05ff",
    ARABIC: "\u0600-\u06ff",
    HIRAGANA: "\u3040-\u309f",
    KATAKANA: "\u30a0-\u30ff",
    CJKUNIFIEDIDEOGRAPHS: "\u4e00-\u9fff",
  }),
);

/** The set that `\p{name}` stands for. */
export function propertySet(name: string, unicodeClasses: boolean): CharSet {
  const ascii = ASCII_CLASSES.get(name);
  const bare = name.replace(/^(?:Is|java|(?:gc|general_category|sc|script)=)/, "");
  const key = bare.toUpperCase().replace(/[ _-]/g, "");
  const block = name.startsWith("In") ? BLOCKS.get(key.slice(2)) : undefined;
  if (block !== undefined) return charSet(block);
  if (ascii !== undefined && !unicodeClasses) return ascii;
  const titled = bare.toLowerCase().replace(/(?<![a-z])[a-z]/g, (letter) => letter.toUpperCase());
  const bodies = /^\w+$/.test(bare) ? [PROPERTY_ALIASES.get(key), `\\p{${bare}}`, `\\p{Script=${titled}}`] : [];
  for (const body of bodies) {
    try {
      if (body !== undefined) return unicodeSet(body);
    } catch {
      // JavaScript does not know the name in this form; the next may do.
    }
  }
  if (ascii !== undefined) return ascii;
  throw new ValueError("the regular expression names a character property that is not supported");
}
