import type { WindowClause, Within } from "./ast-query.ts";
import type { Token } from "./lexer.ts";
import { durationMs } from "./parse-literal.ts";
import { isName } from "./parse-name.ts";
import { refuse } from "./sql-error.ts";
import type { TokenCursor } from "./token-cursor.ts";

const WINDOW_KINDS = ["TUMBLING", "HOPPING", "SESSION"] as const;

/** RETENTION and GRACE PERIOD in either order, and the closing bracket. */
function windowOptions(cursor: TokenCursor): { retentionMs?: number; graceMs?: number } {
  const options: { retentionMs?: number; graceMs?: number } = {};
  while ((options.retentionMs === undefined || options.graceMs === undefined) && cursor.accept(",")) {
    if (options.retentionMs === undefined && cursor.accept("RETENTION")) {
      options.retentionMs = durationMs(cursor, "RETENTION");
    } else if (options.graceMs === undefined && cursor.accept("GRACE", "PERIOD")) {
      options.graceMs = durationMs(cursor, "GRACE PERIOD");
    } else cursor.fail();
  }
  cursor.expect(")");
  return options;
}

/** What follows the word WINDOW, which is `first`. */
export function windowClause(cursor: TokenCursor, first: Token): WindowClause {
  // A window may have a name, which nothing refers to.
  if (isName(cursor.peek()) && WINDOW_KINDS.some((kind) => cursor.peek(1).key === kind)) cursor.advance();
  const kind = cursor.expectOneOf(WINDOW_KINDS);
  cursor.expect("(");
  if (kind === "SESSION") {
    return cursor.node(first, { kind, gapMs: durationMs(cursor, "The gap of a session", 1), ...windowOptions(cursor) });
  }
  cursor.accept("SIZE");
  const sizeMs = durationMs(cursor, "The SIZE of a window", 1);
  if (kind === "TUMBLING") return cursor.node(first, { kind, sizeMs, ...windowOptions(cursor) });
  cursor.expect(",", "ADVANCE", "BY");
  const advance = cursor.node(cursor.peek(), { ms: durationMs(cursor, "ADVANCE BY", 1) });
  if (advance.ms > sizeMs) refuse(advance, "ADVANCE BY cannot be longer than the SIZE of the window");
  return cursor.node(first, { kind, sizeMs, advanceMs: advance.ms, ...windowOptions(cursor) });
}

export function optionalWithin(cursor: TokenCursor): Within | undefined {
  const first = cursor.peek();
  if (!cursor.accept("WITHIN")) return undefined;
  const bracketed = cursor.skip("(");
  const beforeMs = durationMs(cursor, "WITHIN");
  const afterMs = bracketed && cursor.accept(",") ? durationMs(cursor, "WITHIN") : beforeMs;
  if (bracketed) cursor.expect(")");
  const grace = cursor.accept("GRACE", "PERIOD") && { graceMs: durationMs(cursor, "GRACE PERIOD") };
  return cursor.node(first, { beforeMs, afterMs, ...grace });
}
