/** Translates `java.util.regex` syntax for RE2, and for JavaScript's engine where RE2 lacks a feature. */
import { type CharSet, charSet, complement } from "./char-set.ts";
import { badRegex, MAX_REGEX_DEPTH, RegexScanner, UNICODE_WORD, VERTICAL_SPACE } from "./regex-scanner.ts";

export const MAX_REGEX_LENGTH = 100_000;
const MAX_SOURCE_LENGTH = 4_000_000;

/** One piece in both dialects. `linear` is absent if RE2 cannot express it. */
type Source = Readonly<{ linear: string | undefined; native: string }>;

export type Translation = Source &
  Readonly<{
    groupCount: number;
    groupNumbers: ReadonlyMap<string, number>;
    /** Finds text in which RE2's `$`, `^` or `\b` would differ from Java's. */
    nativeOnlyText: RegExp | undefined;
  }>;

/** In the native source every group is named, because atomic groups add captures of their own. */
export const nativeGroupName = (group: number): string => `g${group}`;

const LINE_BREAKS = "\n\r\x85\u2028\u2029";

const both = (text: string): Source => ({ linear: text, native: text });
const nativeOnly = (native: string): Source => ({ linear: undefined, native });

function joined(parts: readonly Source[]): Source {
  if (parts.reduce((length, part) => length + part.native.length, 0) > MAX_SOURCE_LENGTH)
    throw badRegex("it is too large");
  return {
    linear: parts.some((part) => part.linear === undefined) ? undefined : parts.map((part) => part.linear).join(""),
    native: parts.map((part) => part.native).join(""),
  };
}

function setSource(set: CharSet): Source {
  const code = (codePoint: number): string => `\\x{${codePoint.toString(16)}}`;
  const ranges = set.map(([first, last]) => (first === last ? code(first) : `${code(first)}-${code(last)}`));
  const linear = set.length === 0 ? `[^${code(0)}-${code(0x10ffff)}]` : `[${ranges.join("")}]`;
  return { linear, native: linear.replaceAll("\\x", "\\u") };
}

class Translator {
  private readonly scanner: RegexScanner;
  private readonly groupNumbers = new Map<string, number>();
  private readonly nativeOnlyCharacters = new Set<string>();
  private groupCount = 0;
  private atomicCount = 0;

  constructor(pattern: string) {
    this.scanner = new RegexScanner(pattern);
  }

  translate(): Translation {
    const source = this.alternatives(0);
    if (this.scanner.take(/\)/y)) throw badRegex("a ) has no (");
    const special = [...this.nativeOnlyCharacters].join("");
    const nativeOnlyText = special === "" ? undefined : new RegExp(`[${special}]`);
    return { ...source, groupCount: this.groupCount, groupNumbers: this.groupNumbers, nativeOnlyText };
  }

  private alternatives(depth: number): Source {
    if (depth > MAX_REGEX_DEPTH) throw badRegex(`it nests more than ${MAX_REGEX_DEPTH} levels deep`);
    const parts: Source[] = [];
    while (!this.scanner.take(/$|(?=\))/y)) {
      const flags = this.scanner.take(/\(\?([idmsuxU]*)(?:-([idmsuxU]*))?\)/y);
      if (flags) this.setFlags(flags[1], flags[2]);
      else parts.push(this.scanner.take(/\|/y) ? both("|") : this.repeated(this.atom(depth)));
    }
    return joined(parts);
  }

  private setFlags(on: string, off = ""): void {
    this.scanner.flags = [...new Set(this.scanner.flags + on)].filter((flag) => !off.includes(flag)).join("");
  }

  private repeated(atom: Source): Source {
    const [, times, least, most, mode] = this.scanner.take(/([*+?]|\{(\d+)(?:,(\d*))?\})([?+]?)/y) ?? [];
    if (times === undefined) return atom;
    if (most && Number(most) < Number(least)) throw badRegex("a repetition's range runs backwards");
    const repetition = joined([both("(?:"), atom, both(`)${times.replace(/\b0+\B/g, "")}${mode === "?" ? "?" : ""}`)]);
    return mode === "+" ? this.atomic(repetition) : repetition;
  }

  /** A look-ahead never gives back what it matched. */
  private atomic({ native }: Source): Source {
    const name = `atomic${this.atomicCount++}`;
    return nativeOnly(`(?=(?<${name}>${native}))\\k<${name}>`);
  }

  private atom(depth: number): Source {
    const { scanner } = this;
    if (scanner.take(/[*+?{]/y)) throw badRegex("a *, +, ? or { is misplaced; write \\ before it to match it");
    if (scanner.take(/\(/y)) return this.group(depth + 1);
    if (scanner.take(/\./y)) return setSource(complement(charSet(scanner.has("s") ? "" : this.lineBreaks())));
    if (scanner.take(/\\R/y)) return joined([both("(?:\\r\\n|"), setSource(VERTICAL_SPACE), both(")")]);
    const anchor = scanner.take(/[$^]|\\[AzZbB]/y);
    if (anchor) return this.anchor(anchor[0]);
    return this.backReference() ?? setSource(scanner.characters());
  }

  private group(depth: number): Source {
    const outerFlags = this.scanner.flags;
    const [, look, name, on, off] =
      this.scanner.take(/\?(?:(<?[=!]|>)|<([a-zA-Z][a-zA-Z\d]*)>|([idmsuxU]*)(?:-([idmsuxU]*))?:)/y) ?? [];
    if (on !== undefined) this.setFlags(on, off);
    const opening = look === undefined && on === undefined ? this.capture(name) : both("(?:");
    const body = this.alternatives(depth);
    if (!this.scanner.take(/\)/y)) throw badRegex("a ( is not closed");
    this.scanner.flags = outerFlags;
    if (look === undefined) return joined([opening, body, both(")")]);
    return look === ">" ? this.atomic(body) : nativeOnly(`(?${look}${body.native})`);
  }

  private capture(name: string | undefined): Source {
    this.groupCount++;
    if (name !== undefined) {
      if (this.groupNumbers.has(name)) throw badRegex("two groups have the same name");
      this.groupNumbers.set(name, this.groupCount);
    }
    return { linear: "(", native: `(?<${nativeGroupName(this.groupCount)}>` };
  }

  private backReference(): Source | undefined {
    const [reference, name] = this.scanner.take(/\\k<(\w+)>|\\[1-9]/y) ?? [];
    if (reference === undefined) return undefined;
    let group = name === undefined ? Number(reference[1]) : this.groupNumbers.get(name);
    if (group === undefined || group > this.groupCount) throw badRegex("it refers to a group that is not before it");
    // Further digits belong to the number only while such a group exists.
    while (name === undefined && group * 10 <= this.groupCount) {
      const digit = this.scanner.take(new RegExp(`[0-${Math.min(this.groupCount - group * 10, 9)}]`, "y"));
      if (!digit) break;
      group = group * 10 + Number(digit[0]);
    }
    return nativeOnly(`\\k<${nativeGroupName(group)}>`);
  }

  private lineBreaks(): string {
    return this.scanner.has("d") ? "\n" : LINE_BREAKS;
  }

  private anchor(anchor: string): Source {
    const multiline = this.scanner.has("m");
    if (anchor === "\\A" || (anchor === "^" && !multiline)) return both("^");
    if (anchor === "\\z") return both("$");
    if (anchor === "\\b" || anchor === "\\B") {
      this.nativeOnlyCharacters.add("\x80-\uffff");
      const word = `[${UNICODE_WORD}]`;
      const boundary = `(?<=${word})(?!${word})|(?<!${word})(?=${word})`;
      return { linear: anchor, native: anchor === "\\b" ? `(?:${boundary})` : `(?!${boundary})` };
    }
    this.nativeOnlyCharacters.add(LINE_BREAKS);
    const lineBreak = `[${this.lineBreaks()}]`;
    const [crlf, notInCrlf] = this.scanner.has("d") ? ["", ""] : ["\\r\\n|", "(?!(?<=\\r)\\n)"];
    if (anchor === "^") return { linear: "^", native: `(?:^|(?<=${lineBreak})${notInCrlf}(?!$))` };
    const ahead = anchor === "$" && multiline ? `${lineBreak}|$` : `(?:${crlf}${lineBreak})?$`;
    return { linear: "$", native: `(?=${ahead})${notInCrlf}` };
  }
}

export function translateRegex(pattern: string): Translation {
  if (pattern.length > MAX_REGEX_LENGTH) throw badRegex(`it is longer than ${MAX_REGEX_LENGTH}`);
  return new Translator(pattern).translate();
}
