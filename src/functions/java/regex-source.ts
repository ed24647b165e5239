/** Pieces of a regular expression in the dialects of both engines, with a bound on how much they can backtrack. */
import type { CharSet } from "./char-set.ts";
import { badRegex } from "./regex-scanner.ts";

const MAX_SOURCE_LENGTH = 4_000_000;

/** From one position in a text of length n, a piece can be tried in at most `ways` × (n + 1)^`degree` ways. */
export type Source = Readonly<{
  /** For RE2; absent if it cannot express the piece. */
  linear: string | undefined;
  native: string;
  ways: number;
  degree: number;
}>;

export function both(linear: string, native = linear): Source {
  return { linear, native, ways: 1, degree: 0 };
}

export function nativeOnly(native: string, degree = 0): Source {
  return { linear: undefined, native, ways: 1, degree };
}

function concatenated(left: Source, between: string, right: Source): Pick<Source, "linear" | "native"> {
  if (left.native.length + right.native.length > MAX_SOURCE_LENGTH) throw badRegex("it is too large");
  return {
    linear: left.linear === undefined || right.linear === undefined ? undefined : left.linear + between + right.linear,
    native: left.native + between + right.native,
  };
}

export function joined(parts: readonly Source[]): Source {
  return parts.reduce((left, right) => ({
    ...concatenated(left, "", right),
    ways: left.ways * right.ways,
    degree: left.degree + right.degree,
  }));
}

export function either(branches: readonly Source[]): Source {
  return branches.reduce((left, right) => ({
    ...concatenated(left, "|", right),
    ways: left.ways + right.ways,
    degree: Math.max(left.degree, right.degree),
  }));
}

export function repetition(atom: Source, min: number, max: number, lazy: boolean): Source {
  const grouped = (body: Source, suffix = ""): Source => joined([both("(?:"), body, both(`)${suffix}`)]);
  // JavaScript's `?` would drop a group that matched the empty string.
  if (min === 0 && max === 1) return grouped(either(lazy ? [both(""), atom] : [atom, both("")]));
  if (min >= 2 ** 31 || (max >= 2 ** 31 && max < Infinity)) throw badRegex("a repetition's count is too large");
  const source = grouped(atom, `{${min},${max === Infinity ? "" : max}}${lazy ? "?" : ""}`);
  if (atom.ways > 1 || atom.degree > 0) return { ...source, ways: Infinity };
  return max === Infinity ? { ...source, ways: Math.max(min, 1), degree: 1 } : { ...source, ways: max + 1 };
}

export function setSource(set: CharSet): Source {
  const code = (codePoint: number): string => `\\x{${codePoint.toString(16)}}`;
  const ranges = set.map(([first, last]) => (first === last ? code(first) : `${code(first)}-${code(last)}`));
  const linear = set.length === 0 ? `[^${code(0)}-${code(0x10ffff)}]` : `[${ranges.join("")}]`;
  return both(linear, linear.replaceAll("\\x", "\\u"));
}
