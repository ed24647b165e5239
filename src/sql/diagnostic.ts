import type { Diagnostic, Span } from "./sql-error.ts";

const SHOWN_CHARACTERS = 100;
const LEAD_CHARACTERS = 40;

/** Both count from 1. */
export function locate(text: string, span: Span): { line: number; column: number } {
  let line = 1;
  let lineStart = 0;
  for (let at = text.indexOf("\n"); at >= 0 && at < span.start; at = text.indexOf("\n", at + 1)) {
    line++;
    lineStart = at + 1;
  }
  return { line, column: span.start - lineStart + 1 };
}

/** The message with its position, then the source line, then carets and the hint. */
export function renderDiagnostic(text: string, { message, span, hint }: Diagnostic): string {
  if (!span || span.start > text.length) return hint ? `${message}\n  ${hint}` : message;
  const { line, column } = locate(text, span);
  const lineStart = span.start - column + 1;
  const lineBreak = text.indexOf("\n", span.start);
  const lineEnd = lineBreak < 0 ? text.length : lineBreak;

  const from = Math.max(lineStart, Math.min(span.start - LEAD_CHARACTERS, lineEnd - SHOWN_CHARACTERS));
  const to = Math.min(lineEnd, from + SHOWN_CHARACTERS);
  const lead = from > lineStart ? "…" : "";
  // A tab would shift the carets, and other control characters would reach the terminal.
  const excerpt = text.slice(from, to).replace(/\p{Cc}/gu, " ");
  const indent = " ".repeat(lead.length + span.start - from);
  const carets = "^".repeat(Math.max(1, Math.min(span.end, to) - span.start));
  return [
    `line ${line}:${column}: ${message}`,
    `  ${lead}${excerpt}${to < lineEnd ? "…" : ""}`.trimEnd(),
    `  ${indent}${carets}${hint ? ` ${hint}` : ""}`,
  ].join("\n");
}
