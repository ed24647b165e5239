import { randomUUID } from "node:crypto";
import { BYTES, INTEGER, STRING } from "../../types/sql-type.ts";
import { overload, scalarFunction, volatile } from "../declare.ts";
import { nullable, param, variadic } from "../pattern.ts";
import { checkBuiltLength } from "./limits.ts";

const TEXT = param("text", STRING);

export const len = scalarFunction({
  name: "LEN",
  aliases: ["LENGTH", "CHAR_LENGTH", "CHARACTER_LENGTH"],
  category: "STRING",
  summary: "Gives the length of a string in UTF-16 code units, or of a BYTES value in bytes.",
  overloads: [
    overload([TEXT], INTEGER, (text) => text.length),
    overload([param("bytes", BYTES)], INTEGER, (bytes) => bytes.length),
  ],
  examples: [
    { sql: "LEN('river')", result: 5 },
    { sql: "LEN(TO_BYTES('Ø', 'utf8'))", result: 2 },
  ],
});

export const lcase = scalarFunction({
  name: "LCASE",
  aliases: ["LOWER"],
  category: "STRING",
  summary: "Puts a string in lower case.",
  overloads: [overload([TEXT], STRING, (text) => text.toLowerCase())],
  examples: [{ sql: "LCASE('Rhône')", result: "rhône" }],
});

export const ucase = scalarFunction({
  name: "UCASE",
  aliases: ["UPPER"],
  category: "STRING",
  summary: "Puts a string in upper case.",
  overloads: [overload([TEXT], STRING, (text) => text.toUpperCase())],
  examples: [{ sql: "UCASE('Weiße Elster')", result: "WEISSE ELSTER" }],
});

export const initcap = scalarFunction({
  name: "INITCAP",
  category: "STRING",
  summary: "Puts the first letter of each word in upper case and the rest in lower case. White space separates words.",
  overloads: [
    overload([TEXT], STRING, (text) => text.toLowerCase().replace(/(?<![^ \t-\r])./gu, (first) => first.toUpperCase())),
  ],
  examples: [{ sql: "INITCAP('the  BLUE nile-delta')", result: "The  Blue Nile-delta" }],
});

export const trim = scalarFunction({
  name: "TRIM",
  category: "STRING",
  summary: "Removes spaces and ASCII control characters, such as tabs and line breaks, from both ends of a string.",
  overloads: [
    overload([TEXT], STRING, (text) => {
      let start = 0;
      let end = text.length;
      while (start < end && text.charCodeAt(start) <= 0x20) start++;
      while (end > start && text.charCodeAt(end - 1) <= 0x20) end--;
      return text.slice(start, end);
    }),
  ],
  examples: [{ sql: "TRIM('  ox bow ')", result: "ox bow" }],
});

/** Splitting and joining are calls into the runtime, which cost more than a loop over a text of up to this length. */
const SHORT_TEXT = 256;

function replaced(text: string, search: string, replacement: string): string {
  if (search === "" || text.length > SHORT_TEXT) {
    const parts = search === "" ? ["", ...text, ""] : text.split(search);
    checkBuiltLength((parts.length - 1) * (replacement.length - search.length));
    return parts.join(replacement);
  }
  let result = "";
  let copiedTo = 0;
  for (let at = text.indexOf(search); at >= 0; at = text.indexOf(search, copiedTo)) {
    result += text.slice(copiedTo, at) + replacement;
    copiedTo = at + search.length;
    checkBuiltLength(result.length - copiedTo);
  }
  return result + text.slice(copiedTo);
}

export const replace = scalarFunction({
  name: "REPLACE",
  category: "STRING",
  summary: "Replaces every occurrence of `search`. Neither argument is a pattern.",
  overloads: [overload([TEXT, param("search", STRING), param("replacement", STRING)], STRING, replaced)],
  examples: [
    { sql: "REPLACE('1.2.3', '.', '$&')", result: "1$&2$&3" },
    { sql: "REPLACE('ab', '', '-')", result: "-a-b-" },
  ],
});

function positionOf(text: string | null, search: string | null, from = 1, occurrence = 1): number {
  if (text === null || search === null || from === 0 || occurrence < 1) return 0;
  const step = Math.sign(from);
  let at = from > 0 ? from - 1 : text.length + from + 1 - search.length;
  for (let left = occurrence; at >= 0 && at <= text.length; at += step) {
    at = from > 0 ? text.indexOf(search, at) : text.lastIndexOf(search, at);
    if (at < 0 || --left === 0) return at + 1;
  }
  return 0;
}

const HAYSTACK = [nullable("text", STRING), nullable("search", STRING)] as const;

export const instr = scalarFunction({
  name: "INSTR",
  category: "STRING",
  summary:
    "Gives the position of `search`, counted from 1, or 0 if it is absent or either string is NULL. " +
    "A negative `from` counts from the end and searches backwards.",
  overloads: [
    overload(HAYSTACK, INTEGER, positionOf),
    overload([...HAYSTACK, param("from", INTEGER)], INTEGER, positionOf),
    overload([...HAYSTACK, param("from", INTEGER), param("occurrence", INTEGER)], INTEGER, positionOf),
  ],
  examples: [
    { sql: "INSTR('Mississippi', 'ss')", result: 3 },
    { sql: "INSTR('Mississippi', 'i', 3, 2)", result: 8 },
    { sql: "INSTR('Mississippi', 'ss', -6)", result: 3 },
  ],
});

export const chr = scalarFunction({
  name: "CHR",
  category: "STRING",
  summary: "Gives the character with a Unicode code point, or with `\\uXXXX` escapes. Anything else gives NULL.",
  overloads: [
    overload([param("codePoint", INTEGER)], STRING, (codePoint) =>
      codePoint >= 0 && codePoint <= 0x10ffff ? String.fromCodePoint(codePoint) : null,
    ),
    overload([param("escapes", STRING)], STRING, (escapes) =>
      /^(?:\\u[\da-fA-F]{4})+$/.test(escapes) ? JSON.parse(`"${escapes}"`) : null,
    ),
  ],
  examples: [
    { sql: "CHR(8364)", result: "€" },
    { sql: "CHR('\\u00e9')", result: "é" },
    { sql: "CHR(1114112)", result: null },
  ],
});

export const elt = scalarFunction({
  name: "ELT",
  category: "STRING",
  summary: "Gives the string at a position, counted from 1, or NULL if there is none.",
  overloads: [
    overload([param("position", INTEGER), variadic("texts", STRING)], STRING, (at, texts) => texts[at - 1] ?? null),
  ],
  examples: [
    { sql: "ELT(2, 'ebb', 'flow')", result: "flow" },
    { sql: "ELT(0, 'ebb', 'flow')", result: null },
  ],
});

export const field = scalarFunction({
  name: "FIELD",
  category: "STRING",
  summary: "Gives the position of `search` among the other arguments, counted from 1, or 0 if it is absent or NULL.",
  overloads: [
    overload([nullable("search", STRING), variadic("texts", STRING)], INTEGER, (search, texts) =>
      search === null ? 0 : texts.indexOf(search) + 1,
    ),
  ],
  examples: [
    { sql: "FIELD('flow', 'ebb', 'flow')", result: 2 },
    { sql: "FIELD(NULL, 'ebb', NULL)", result: 0 },
  ],
});

export const uuid = scalarFunction({
  name: "UUID",
  aliases: ["GEN_RANDOM_UUID"],
  category: "STRING",
  summary: "Gives a new random (version 4) UUID, or the text of the UUID held in 16 bytes.",
  overloads: [
    volatile(overload([], STRING, () => randomUUID())),
    overload([param("bytes", BYTES)], STRING, (bytes) =>
      bytes.length === 16 ? bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") : null,
    ),
  ],
  examples: [
    { sql: "LEN(UUID())", result: 36 },
    {
      sql: "UUID(TO_BYTES('000102030405060708090a0b0c0d0e0f', 'hex'))",
      result: "00010203-0405-0607-0809-0a0b0c0d0e0f",
    },
  ],
});
