/**
 * Runs a queries file. Each statement runs once in a cluster's life, however many servers start with the file and however
 * often: the command log holds a mark for it, written in the same entry as the statement's own change.
 */
import { createHash } from "node:crypto";
import type { Engine } from "../engine/engine.ts";
import { atStatement } from "../engine/errors.ts";
import { EXECUTED } from "../engine/metastore.ts";
import { parseStatement } from "../sql/parser.ts";
import { printStatement } from "../sql/printer.ts";
import { onlyStatements, splitStatements } from "../sql/script.ts";
import type { Span } from "../sql/sql-error.ts";

const SESSION_KINDS = ["set", "unset", "define", "undefine"];

/** A statement that only changes the session has no mark, and runs every time. */
type Step = Span & Readonly<{ mark?: string; writesRows?: boolean }>;

/** A mark does not depend on layout, comments or the other statements, so the file can be edited. */
async function stepsOf(engine: Engine, script: string): Promise<Step[]> {
  const session = engine.session();
  const seen = new Map<string, number>();
  const steps: Step[] = [];
  for (const span of splitStatements(script)) {
    const statement = await atStatement(script, span, () => parseStatement(script, span, session.substitutions));
    if (SESSION_KINDS.includes(statement.kind)) {
      await engine.execute(script.slice(span.start, span.end), session);
      steps.push(span);
      continue;
    }
    const digest = createHash("sha256").update(printStatement(statement)).digest("base64url");
    seen.set(digest, (seen.get(digest) ?? 0) + 1);
    const writesRows = statement.kind === "insertValues" || statement.kind === "delete";
    steps.push({ ...span, mark: `${digest}#${seen.get(digest)}`, writesRows });
  }
  return steps;
}

/** Sets a mark, unless it is done or another server has claimed it. Says whether it did. */
async function setMark({ commands, resources }: Engine, name: string, value: string): Promise<boolean> {
  const changes = [{ in: "marks", name, value }] as const;
  const command = { id: "cluster/QueriesFile/execute", message: "Ran a statement of the queries file.", changes };
  for (;;) {
    const { marks, revision } = commands.metastore;
    if (marks.has(name) && marks.get(name) !== resources.settings.serverId) return false;
    if ((await commands.submit(command, revision)) !== undefined) return true;
  }
}

async function runPending(engine: Engine, script: string, steps: readonly Step[]): Promise<void> {
  const isPending = ({ mark }: Step): boolean => !mark || engine.metastore.marks.get(mark) !== EXECUTED;
  await engine.check(onlyStatements(script, steps, isPending));

  const session = engine.session();
  for (const step of steps) {
    const { mark, writesRows } = step;
    if (!isPending(step)) continue;
    // Rows cannot be written in the same entry as their mark, so one server first claims the statement.
    if (mark && writesRows && !(await setMark(engine, mark, engine.resources.settings.serverId))) continue;
    session.mark = mark;
    await engine.execute(script.slice(step.start, step.end), session);
    if (mark) await setMark(engine, mark, EXECUTED);
  }
}

/** Throws `StatementError`. */
export async function runQueriesFile(engine: Engine, script: string): Promise<void> {
  const steps = await stepsOf(engine, script);
  for (;;) {
    const marksBefore = engine.metastore.marks.size;
    try {
      return await runPending(engine, script, steps);
    } catch (error) {
      // A statement may have failed only because another server had just run it.
      await engine.commands.catchUp();
      if (engine.metastore.marks.size === marksBefore) throw error;
    }
  }
}
