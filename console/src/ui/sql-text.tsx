import type { ReactNode } from "react";
import { DURATION_UNITS_MS, KEYWORDS, TYPE_WORDS } from "../../../src/sql/keywords.ts";
import { nextToken, type Token } from "../../../src/sql/lexer.ts";
import type { Span } from "../../../src/sql/sql-error.ts";

const TYPES = new Set(TYPE_WORDS);
/** These two name columns far more often than they shape a statement. */
const KEYWORD_SET = new Set(KEYWORDS.filter((word) => word !== "ID" && word !== "TYPE"));

export type Highlight = Span & Readonly<{ kind: string }>;

function kindOf(token: Token, text: string): string {
  if (token.kind === "unclosed") return token.text.startsWith("/*") ? "comment" : "string";
  if (token.kind !== "word") return token.kind;
  if (TYPES.has(token.key)) return "type";
  if (KEYWORD_SET.has(token.key) || DURATION_UNITS_MS.has(`${token.key}S`)) return "keyword";
  return text[token.end] === "(" ? "function" : "word";
}

/** Uses the server's own lexer, so that colours and meaning agree. What lies between tokens is comment or space. */
export function* highlightsOf(text: string): Generator<Highlight> {
  for (let position = 0; position < text.length; ) {
    const token = nextToken(text, position);
    if (token.start > position) {
      const kind = text.slice(position, token.start).trim() ? "comment" : "space";
      yield { start: position, end: token.start, kind };
    }
    if (token.end > token.start) yield { start: token.start, end: token.end, kind: kindOf(token, text) };
    position = token.end;
  }
}

export function SqlText({ sql }: { sql: string }): ReactNode {
  return (
    <pre className="code">
      {Array.from(highlightsOf(sql), ({ start, end, kind }) => (
        <span key={start} className={`sql-${kind}`}>
          {sql.slice(start, end)}
        </span>
      ))}
    </pre>
  );
}
