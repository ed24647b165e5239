import type { Engine } from "../../engine/engine.ts";
import { atStatement, ERROR_CODE, RequestError } from "../../engine/errors.ts";
import { openPrint } from "../../engine/inspection/print.ts";
import type { Session } from "../../engine/session.ts";
import type { StatementOf } from "../../sql/ast-statement.ts";
import { nextToken } from "../../sql/lexer.ts";
import { parseStatement } from "../../sql/parser.ts";
import { splitStatements } from "../../sql/script.ts";
import { errorBody } from "../error-replies.ts";
import type { Call, ServerState } from "../route.ts";

const IDLE_LINE_MS = 1000;
const MAX_UNSENT_CHARACTERS = 64 * 1024;

const openPrints = new WeakMap<Engine, Set<AbortController>>();

export function isPrint(sql: string): boolean {
  return nextToken(sql, 0).key === "PRINT";
}

/** The lines end when the client goes. If the server stops, they end with its error. */
export async function printedLines(
  { engine, stopping }: Pick<ServerState, "engine" | "stopping">,
  sql: string,
  session: Session,
  clientGone: AbortSignal,
): Promise<AsyncIterable<string>> {
  const spans = splitStatements(sql);
  if (spans.length !== 1)
    throw new RequestError(ERROR_CODE.badRequest, `Expected one PRINT, and got ${spans.length} statements`);
  const ending = new AbortController();
  const lines = await atStatement(sql, spans[0], () =>
    openPrint(parseStatement(sql, spans[0], session.substitutions) as StatementOf<"print">, engine, ending.signal),
  );
  const open = openPrints.get(engine) ?? new Set();
  const limit = engine.settings.number("ksql.max.push.queries");
  if (open.size >= limit)
    throw new RequestError(
      ERROR_CODE.tooManyPushQueries,
      `The server is already printing for its limit of ${limit} clients`,
    );
  return (async function* () {
    openPrints.set(engine, open.add(ending));
    const end = (): void => ending.abort();
    for (const signal of [clientGone, stopping]) signal.addEventListener("abort", end);
    try {
      if (!clientGone.aborted && !stopping.aborted) yield* lines;
      stopping.throwIfAborted();
    } finally {
      open.delete(ending);
      stopping.removeEventListener("abort", end);
    }
  })();
}

/** With `marksIdleness`, a blank line goes out for each second with nothing to print. */
export async function sendPrint(
  { exchange, engine }: Call,
  lines: AsyncIterable<string>,
  marksIdleness: boolean,
): Promise<void> {
  exchange.start("text/plain; charset=utf-8");
  const timer = marksIdleness ? setInterval(() => void exchange.write("\n"), IDLE_LINE_MS) : undefined;
  try {
    let unsent = 0;
    for await (const line of lines) {
      timer?.refresh();
      const written = exchange.write(`${line}\n`);
      unsent += line.length;
      if (unsent < MAX_UNSENT_CHARACTERS) continue;
      await written;
      unsent = 0;
    }
    exchange.end();
  } catch (error) {
    exchange.end(`${JSON.stringify(errorBody(error, engine.logger))}\n`);
  } finally {
    clearInterval(timer);
  }
}
