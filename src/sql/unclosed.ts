import type { Token } from "./lexer.ts";
import { refuse } from "./sql-error.ts";

/** For each opening quote, a quote of the other style that stands where a literal could end. */
const WRONG_CLOSERS: readonly (readonly [openers: string, closer: RegExp])[] = [
  ["'", /[‘’](?=[\s,;)\]]|$)/],
  ["‘’", /['‘](?=[\s,;)\]]|$)/],
  ['"', /[“”](?=[\s,;)\].=]|$)/],
  ["“”", /["“](?=[\s,;)\].=]|$)/],
];

/** The offset of the quote with which the writer probably meant to close `token`. */
export function wrongCloserOf(text: string, token: Token): number | undefined {
  const closer = WRONG_CLOSERS.find(([openers]) => openers.includes(text[token.start]))?.[1];
  const index = closer ? text.slice(token.start + 1, token.end).search(closer) : -1;
  return index < 0 ? undefined : token.start + 1 + index;
}

function quoteName(quote: string): string {
  return `the ${"'\"`".includes(quote) ? "straight" : "typographic"} quote ${quote}`;
}

/** Refuses tokens that end inside a quote or comment. A mismatched pair upsets all later ones, so the first is named. */
export function refuseUnclosed(text: string, tokens: readonly Token[]): void {
  const last = tokens.at(-2);
  if (last?.kind !== "unclosed") return;
  const opening = { span: { start: last.start, end: last.start + 1 } };
  if (text.startsWith("/*", last.start))
    refuse(opening, "Syntax error: this comment is never closed", "End it with */.");
  for (const token of tokens) {
    const closer = wrongCloserOf(text, token);
    if (closer === undefined) continue;
    refuse(
      { span: { start: closer, end: closer + 1 } },
      `Syntax error: text that opens with ${quoteName(text[token.start])} closes with ${quoteName(text[closer])}`,
      "Use straight quotes at both ends.",
    );
  }
  refuse(
    opening,
    `Syntax error: ${quoteName(text[last.start])} is never closed`,
    "Close it. To put a quote inside quotes, write it twice.",
  );
}
