/** Translates `java.util.regex` syntax for RE2, and for JavaScript's engine where RE2 lacks a feature. */
import { charSet, complement } from "./char-set.ts";
import { badRegex, MAX_REGEX_DEPTH, RegexScanner, UNICODE_WORD, VERTICAL_SPACE } from "./regex-scanner.ts";
import { both, either, joined, nativeOnly, repetition, type Source, setSource } from "./regex-source.ts";

export const MAX_REGEX_LENGTH = 100_000;

export type Translation = Source &
  Readonly<{
    groupCount: number;
    groupNumbers: ReadonlyMap<string, number>;
    /** Finds text in which RE2's `$`, `^` or `\b` would differ from Java's. */
    nativeOnlyText: RegExp | undefined;
  }>;

/** A native source with back-references names every group, because atomic groups add captures of their own. */
export const nativeGroupName = (group: number): string => `g${group}`;

const QUANTIFIERS = new Map([
  ["*", [0, Infinity]],
  ["+", [1, Infinity]],
  ["?", [0, 1]],
]);

const LINE_BREAKS = "\n\r\x85\u2028\u2029";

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
    const native = source.native.includes("\\k<") ? source.native : source.native.replace(/\(\?<g\d+>/g, "(");
    return { ...source, native, groupCount: this.groupCount, groupNumbers: this.groupNumbers, nativeOnlyText };
  }

  private alternatives(depth: number): Source {
    if (depth > MAX_REGEX_DEPTH) throw badRegex(`it nests more than ${MAX_REGEX_DEPTH} levels deep`);
    const branches: Source[] = [];
    let branch = both("");
    while (!this.scanner.take(/$|(?=\))/y)) {
      const flags = this.scanner.take(/\(\?([idmsuxU]*)(?:-([idmsuxU]*))?\)/y);
      if (flags) this.setFlags(flags[1], flags[2]);
      else if (this.scanner.take(/\|/y)) {
        branches.push(branch);
        branch = both("");
      } else branch = joined([branch, this.repeated(this.atom(depth))]);
    }
    return either([...branches, branch]);
  }

  private setFlags(on: string, off = ""): void {
    this.scanner.flags = [...new Set(this.scanner.flags + on)].filter((flag) => !off.includes(flag)).join("");
  }

  private repeated(atom: Source): Source {
    const [, times, least, most, mode] = this.scanner.take(/([*+?]|\{(\d+)(?:,(\d*))?\})([?+]?)/y) ?? [];
    if (times === undefined) return atom;
    const [min, max] = QUANTIFIERS.get(times) ?? [Number(least), most === "" ? Infinity : Number(most ?? least)];
    if (max < min) throw badRegex("a repetition's range runs backwards");
    const source = repetition(atom, min, max, mode === "?");
    return mode === "+" ? this.atomic(source) : source;
  }

  /** A look-ahead never gives back what it matched. */
  private atomic(body: Source): Source {
    const name = `atomic${this.atomicCount++}`;
    return joined([nativeOnly(`(?=(?<${name}>`), body, nativeOnly(`))\\k<${name}>`, 1)]);
  }

  private atom(depth: number): Source {
    const { scanner } = this;
    if (scanner.take(/[*+?{]/y)) throw badRegex("a *, +, ? or { is misplaced; write \\ before it to match it");
    if (scanner.take(/\(/y)) return this.group(depth + 1);
    if (scanner.take(/\./y)) return setSource(complement(charSet(scanner.has("s") ? "" : this.lineBreaks())));
    if (scanner.take(/\\R/y))
      return joined([both("(?:"), either([both("\\r\\n"), setSource(VERTICAL_SPACE)]), both(")")]);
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
    return look === ">" ? this.atomic(body) : joined([nativeOnly(`(?${look}`), body, both(")")]);
  }

  private capture(name: string | undefined): Source {
    this.groupCount++;
    if (name !== undefined) {
      if (this.groupNumbers.has(name)) throw badRegex("two groups have the same name");
      this.groupNumbers.set(name, this.groupCount);
    }
    return both("(", `(?<${nativeGroupName(this.groupCount)}>`);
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
    return nativeOnly(`\\k<${nativeGroupName(group)}>`, 1);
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
      return both(anchor, anchor === "\\b" ? `(?:${boundary})` : `(?!${boundary})`);
    }
    this.nativeOnlyCharacters.add(LINE_BREAKS);
    const lineBreak = `[${this.lineBreaks()}]`;
    const [crlf, notInCrlf] = this.scanner.has("d") ? ["", ""] : ["\\r\\n|", "(?!(?<=\\r)\\n)"];
    if (anchor === "^") return both("^", `(?:^|(?<=${lineBreak})${notInCrlf}(?!$))`);
    const ahead = anchor === "$" && multiline ? `${lineBreak}|$` : `(?:${crlf}${lineBreak})?$`;
    return both("$", `(?=${ahead})${notInCrlf}`);
  }
}

export function translateRegex(pattern: string): Translation {
  if (pattern.length > MAX_REGEX_LENGTH) throw badRegex(`it is longer than ${MAX_REGEX_LENGTH}`);
  return new Translator(pattern).translate();
}
