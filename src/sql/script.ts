import { nextToken, type Token } from "./lexer.ts";
import type { Span } from "./sql-error.ts";
import { wrongCloserOf } from "./unclosed.ts";

function* tokensOf(text: string): Generator<Token> {
  for (let token = nextToken(text, 0); token.kind !== "end"; token = nextToken(text, token.end)) yield token;
}

/** Each statement with its `;`, which the last may lack. Never throws: an unclosed quote or comment runs to the end. */
export function splitStatements(text: string): Span[] {
  const spans: Span[] = [];
  let start: number | undefined;
  let end = 0;
  for (const token of tokensOf(text)) {
    end = token.end;
    if (token.key !== ";") start ??= token.start;
    else if (start !== undefined) {
      spans.push({ start, end });
      start = undefined;
    }
  }
  if (start !== undefined) spans.push({ start, end });
  return spans;
}

/** The script with only the `statements` that `keeps` picks. Blanks stand in for the rest, so an error still names its line. */
export function onlyStatements<Each extends Span>(
  script: string,
  statements: readonly Each[],
  keeps: (statement: Each) => boolean,
): string {
  const pieces = statements.map((statement, index) => {
    const text = script.slice(statements[index - 1]?.end ?? 0, statement.end);
    return keeps(statement) ? text : text.replace(/[^\n]/g, " ");
  });
  return pieces.join("");
}

/** Whether a prompt should run `text` now. A mismatched pair of quotes before a `;` counts, so that its error shows. */
export function endsWithCompleteStatement(text: string): boolean {
  let last: Token | undefined;
  for (const token of tokensOf(text)) last = token;
  if (last?.kind === "unclosed") return text.trimEnd().endsWith(";") && wrongCloserOf(text, last) !== undefined;
  return last?.key === ";";
}
