/** Java's regular expressions, run so that none can hang a worker: in linear time by RE2, or else under a time limit. */
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { ValueError } from "../../types/value.ts";
import { nativeGroupName, type Translation, translateRegex } from "./regex-translator.ts";
import { withTimeLimit } from "./time-limit.ts";

/** Valid only until the search goes on. */
export type Match = Readonly<{ start(): number; end(): number; group(group: number): string | null }>;

/** Gives true to go on to the next match. */
type Visit = (match: Match) => boolean;

/** RE2's worst case in steps, below which a search needs no time limit. */
const MAX_UNWATCHED_STEPS = 50_000_000;

function compileLinear(source: string | undefined): RE2JS | undefined {
  if (source === undefined) return undefined;
  const re2js: typeof import("re2js") = createRequire(import.meta.url)("re2js");
  try {
    return re2js.RE2JS.compile(source);
  } catch {
    return undefined; // Beyond RE2's limits, such as 1,000 repetitions.
  }
}

function searchLinear(regex: RE2JS, text: string, visit: Visit): void {
  const matcher = regex.matcher(text);
  while (matcher.find() && visit(matcher));
}

export class JavaRegex {
  private readonly translation: Translation;
  private linear: RE2JS | undefined;
  private native: RegExp | undefined;

  constructor(pattern: string) {
    this.translation = translateRegex(pattern);
    this.linear = compileLinear(this.translation.linear);
  }

  get groupCount(): number {
    return this.translation.groupCount;
  }

  /** Visits the matches from left to right. */
  search(text: string, visit: Visit): void {
    const { linear } = this;
    if (linear === undefined || this.translation.nativeOnlyText?.test(text)) {
      withTimeLimit(() => this.searchNative(text, visit));
    } else if (text.length ** 2 * linear.programSize() <= MAX_UNWATCHED_STEPS) {
      // One match takes linear time, but each of many may look at the rest of the text.
      searchLinear(linear, text, visit);
    } else {
      try {
        withTimeLimit(() => searchLinear(linear, text, visit));
      } catch (error) {
        this.linear = compileLinear(this.translation.linear); // It may have been stopped while changing its caches.
        throw error;
      }
    }
  }

  private searchNative(text: string, visit: Visit): void {
    this.native ??= new RegExp(this.translation.native, "gu");
    for (const match of text.matchAll(this.native)) {
      const group = (index: number): string | null =>
        index === 0 ? match[0] : (match.groups?.[nativeGroupName(index)] ?? null);
      if (!visit({ start: () => match.index, end: () => match.index + match[0].length, group })) return;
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
