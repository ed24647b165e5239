import { ValueError } from "../../types/value.ts";
import {
  type CharSet,
  charSet,
  complement,
  ignoringCase,
  intersection,
  POSIX,
  propertySet,
  unicodeSet,
  union,
} from "./char-set.ts";

export const MAX_REGEX_DEPTH = 200;

export const VERTICAL_SPACE = charSet("\n-\r\x85\u2028\u2029");
const HORIZONTAL_SPACE = charSet(" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000");
const WORD = charSet("0-9a-zA-Z_");
export const UNICODE_WORD = "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\u200c\\u200d";

const CONTROL_ESCAPES = new Map(Object.entries({ t: 9, n: 10, f: 12, r: 13, a: 7, e: 27 }));

export function badRegex(cause: string): ValueError {
  return new ValueError(`the regular expression is not valid: ${cause}`);
}

/** Rewrites each `\Q…\E` as escapes of single characters. */
function withoutQuotes(pattern: string): string {
  return pattern.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (whole, quoted?: string) =>
    quoted === undefined
      ? whole
      : Array.from(quoted, (character) => `\\x{${character.codePointAt(0)?.toString(16)}}`).join(""),
  );
}

/** Reads the parts of a Java pattern that match one character: literals, escapes and classes. */
export class RegexScanner {
  /** The letters of the flags in force. */
  flags = "";
  private readonly pattern: string;
  private at = 0;

  constructor(pattern: string) {
    this.pattern = withoutQuotes(pattern);
  }

  has(flag: string): boolean {
    return this.flags.includes(flag);
  }

  /** Takes the next token if it matches the sticky `syntax`, after white space and comments under `(?x)`. */
  take(syntax: RegExp): RegExpExecArray | null {
    if (this.has("x")) this.takeExactly(/(?:[ \t-\r]|#.*)*/y);
    return this.takeExactly(syntax);
  }

  private takeExactly(syntax: RegExp): RegExpExecArray | null {
    syntax.lastIndex = this.at;
    const match = syntax.exec(this.pattern);
    if (match) this.at = syntax.lastIndex;
    return match;
  }

  /** The characters that the next class, escape or literal matches. */
  characters(depth = 0): CharSet {
    if (this.take(/\[/y)) return this.bracketed(depth + 1);
    const named = this.namedSet();
    if (named) return named;
    const first = this.codePoint();
    const last = depth > 0 && this.take(/-(?![[\]])/y) ? this.codePoint() : first;
    if (last < first) throw badRegex("a range runs backwards");
    return this.cased([[first, last]]);
  }

  private cased(set: CharSet, unicode = this.has("u") || this.has("U")): CharSet {
    return this.has("i") ? ignoringCase(set, unicode) : set;
  }

  private bracketed(depth: number): CharSet {
    if (depth > MAX_REGEX_DEPTH) throw badRegex(`it nests more than ${MAX_REGEX_DEPTH} levels deep`);
    const negated = this.takeExactly(/\^/y);
    const operands: CharSet[][] = [[]];
    do {
      if (this.take(/&&/y)) operands.push([]);
      else operands[operands.length - 1].push(this.characters(depth));
    } while (!this.take(/\]/y));
    const sets = operands.filter((members) => members.length > 0).map((members) => union(...members));
    const set = sets.reduce(intersection, sets[0] ?? []);
    return negated ? complement(set) : set;
  }

  private namedSet(): CharSet | undefined {
    const match = this.take(/\\([dswhv])|\\(p)(?:\{([^}]*)\}|(\w))/iy);
    if (!match) return undefined;
    const letter = match[1] ?? match[2];
    const set = match[1]
      ? this.shorthand(letter.toLowerCase())
      : this.cased(propertySet(match[3] ?? match[4], this.has("U")), true);
    return letter < "a" ? complement(set) : set;
  }

  private shorthand(letter: string): CharSet {
    const unicode = this.has("U");
    if (letter === "d") return unicode ? unicodeSet("\\p{Nd}") : POSIX.Digit;
    if (letter === "s") return unicode ? unicodeSet("\\p{White_Space}") : POSIX.Space;
    if (letter === "w") return unicode ? unicodeSet(UNICODE_WORD) : WORD;
    return letter === "h" ? HORIZONTAL_SPACE : VERTICAL_SPACE;
  }

  private codePoint(): number {
    const units = this.take(/\\u([dD][89abAB]\p{AHex}{2})\\u([dD][c-fC-F]\p{AHex}{2})/uy);
    if (units) return String.fromCharCode(Number(`0x${units[1]}`), Number(`0x${units[2]}`)).codePointAt(0) ?? 0;
    const hex = this.take(/\\(?:u(\p{AHex}{4})|x(\p{AHex}{2})|x\{0*((?:10|\p{AHex})?\p{AHex}{1,4})\})/uy);
    if (hex) return Number.parseInt(hex[1] ?? hex[2] ?? hex[3], 16);
    const octal = this.take(/\\0([0-3][0-7]{2}|[0-7]{1,2})/y);
    if (octal) return Number.parseInt(octal[1], 8);
    const control = this.take(/\\c(.)/y);
    if (control) return control[1].charCodeAt(0) ^ 0x40;
    const [, backslash, character] = this.take(/(\\)?(.)/suy) ?? [];
    if (character === undefined) throw badRegex("a [ is not closed");
    if (!backslash && character === "\\") throw badRegex("it ends with a backslash");
    if (!backslash || /[^a-zA-Z\d]/.test(character)) return character.codePointAt(0) ?? 0;
    const code = CONTROL_ESCAPES.get(character);
    if (code === undefined) throw badRegex(`\\${character} is malformed or not supported`);
    return code;
  }
}
