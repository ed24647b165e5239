/**
 * Java's regular expressions, run so that none can hang a worker.
 *
 * JavaScript's engine is by far the fastest, but it backtracks, so it runs freely only where the pattern's shape and
 * the text's length bound its work. RE2 takes the rest. What RE2 cannot do, or not surely soon, gets a time limit.
 */
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { ValueError } from "../../types/value.ts";
import { nativeGroupName, type Translation, translateRegex } from "./regex-translator.ts";
import { withTimeLimit } from "./time-limit.ts";

/** Valid only until the search goes on. */
export type Match = Readonly<{ start(): number; end(): number; group(group: number): string | null }>;

/** Gives true to go on to the next match. */
type Visit = (match: Match) => boolean;

/** Worst cases, well under the time limit, up to which a search is not watched. */
const MAX_BACKTRACKING_STEPS = 2e8;
const MAX_RE2_STEPS = 5e7;
/** Longer patterns may be slow even to compile. */
const MAX_UNWATCHED_PATTERN_LENGTH = 200;
const MAX_UNWATCHED_SOURCE_LENGTH = 50_000;

function compileLinear(source: string | undefined): RE2JS | null {
  if (source === undefined) return null;
  const re2js: typeof import("re2js") = createRequire(import.meta.url)("re2js");
  try {
    return withTimeLimit(() => re2js.RE2JS.compile(source));
  } catch {
    return null; // Beyond RE2's limits, such as 1,000 repetitions.
  }
}

function searchLinear(regex: RE2JS, text: string, visit: Visit): void {
  const matcher = regex.matcher(text);
  while (matcher.find() && visit(matcher));
}

class NativeMatch implements Match {
  constructor(private readonly found: RegExpExecArray) {}

  start(): number {
    return this.found.index;
  }

  end(): number {
    return this.found.index + this.found[0].length;
  }

  group(group: number): string | null {
    const { groups } = this.found;
    return (groups && group > 0 ? groups[nativeGroupName(group)] : this.found[group]) ?? null;
  }
}

export class JavaRegex {
  private readonly translation: Translation;
  /** The longest text on which backtracking from every position stays within its steps. */
  private readonly maxBacktrackedLength: number;
  /** Compiled on first use; null if RE2 cannot run the pattern. */
  private linear: RE2JS | null | undefined;
  private native: RegExp | undefined;

  constructor(pattern: string) {
    const translate = (): Translation => translateRegex(pattern);
    this.translation = pattern.length > MAX_UNWATCHED_PATTERN_LENGTH ? withTimeLimit(translate) : translate();
    const { ways, degree, native } = this.translation;
    const budget =
      native.length > MAX_UNWATCHED_SOURCE_LENGTH ? 0 : MAX_BACKTRACKING_STEPS / (ways * (pattern.length + 1));
    this.maxBacktrackedLength = budget ** (1 / (degree + 1)) - 2;
  }

  get groupCount(): number {
    return this.translation.groupCount;
  }

  /** Visits the matches from left to right. */
  search(text: string, visit: Visit): void {
    if (text.length <= this.maxBacktrackedLength) this.searchNative(text, visit);
    else this.searchSafely(text, visit);
  }

  private searchSafely(text: string, visit: Visit): void {
    if (this.linear === undefined) this.linear = compileLinear(this.translation.linear);
    const { linear } = this;
    if (linear === null || this.translation.nativeOnlyText?.test(text)) {
      withTimeLimit(() => this.searchNative(text, visit));
    } else if (text.length ** 2 * linear.programSize() <= MAX_RE2_STEPS) {
      // One match takes linear time, but each of many may look at the rest of the text.
      searchLinear(linear, text, visit);
    } else {
      // If it is stopped while changing its caches, it must not be used again.
      this.linear = undefined;
      withTimeLimit(() => searchLinear(linear, text, visit));
      this.linear = linear;
    }
  }

  private searchNative(text: string, visit: Visit): void {
    this.native ??= new RegExp(this.translation.native, "gu");
    const { native } = this;
    native.lastIndex = 0;
    for (let found = native.exec(text); found && visit(new NativeMatch(found)); found = native.exec(text)) {
      if (found[0] === "") native.lastIndex += (text.codePointAt(found.index) ?? 0) > 0xffff ? 2 : 1;
    }
  }

  /** Reads a replacement as plain text and group numbers: `$1` and `${name}` are groups, and `\` quotes. */
  replacementParts(replacement: string): (string | number)[] {
    const tokens = replacement.matchAll(/\$(\d+)|\$\{(\w+)\}|\\(.)|([^$\\]+)|./gs);
    return [...tokens].flatMap(([, digits, name, quoted, plain]) => {
      if (digits === undefined && name === undefined) {
        if ((quoted ?? plain) === undefined)
          throw new ValueError("the replacement has a stray $ or \\; write \\ before it");
        return [quoted ?? plain];
      }
      // Further digits belong to the number only while such a group exists.
      let length = 1;
      while (length < digits?.length && Number(digits.slice(0, length + 1)) <= this.groupCount) length++;
      const group = name === undefined ? Number(digits.slice(0, length)) : this.translation.groupNumbers.get(name);
      if (group === undefined || group > this.groupCount)
        throw new ValueError("the replacement names a group that does not exist");
      return [group, digits?.slice(length) ?? ""];
    });
  }
}
