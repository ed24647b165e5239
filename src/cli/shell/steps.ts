/** Cuts a script into what the shell does in turn. */
import { nextToken } from "../../sql/lexer.ts";
import type { Span } from "../../sql/sql-error.ts";

export type Step = Span &
  Readonly<
    | { kind: "command"; name: string; argument: string }
    | { kind: "pull" | "push" | "print" }
    /** Consecutive statements, which go as one request. */
    | { kind: "statements"; statements: Span[] }
  >;

/** The shell's own commands end with the line or a `;`. Quotes around the argument are optional. */
const COMMAND =
  /(help|clear|history|version|exit|quit|output|server|spool|request-pipelining|run[ \t]+script|set[ \t]+cli[ \t]+[a-z-]+)(?![^\s;'])[ \t]*('(?:[^']|'')*'|[^;\r\n]*);?/iy;

function commandAt(text: string, start: number): Step | undefined {
  COMMAND.lastIndex = start;
  const [, name, written] = COMMAND.exec(text) ?? [];
  if (!name) return undefined;
  const argument = /^'.*'$/s.test(written)
    ? written.slice(1, -1).replaceAll("''", "'")
    : written.replace(/(^|\s)--.*/, "").trim();
  return { kind: "command", name: name.toLowerCase().replace(/\s+/g, " "), argument, start, end: COMMAND.lastIndex };
}

function statementAt(text: string, start: number): Step {
  let [end, firstWord, emits] = [start, "", false];
  for (let token = nextToken(text, start); token.kind !== "end"; token = nextToken(text, end)) {
    end = token.end;
    if (token.key === ";") break;
    if (token.key !== "(") firstWord ||= token.key || token.kind;
    emits ||= token.key === "EMIT";
  }
  if (firstWord === "PRINT") return { kind: "print", start, end };
  if (firstWord === "SELECT" || firstWord === "WITH") return { kind: emits ? "push" : "pull", start, end };
  return { kind: "statements", statements: [{ start, end }], start, end };
}

export function stepsOf(text: string): Step[] {
  const steps: Step[] = [];
  for (let token = nextToken(text, 0); token.kind !== "end"; ) {
    const step = token.key === ";" ? undefined : (commandAt(text, token.start) ?? statementAt(text, token.start));
    const last = steps.at(-1);
    if (step?.kind === "statements" && last?.kind === "statements") {
      last.statements.push(step.statements[0]);
      steps[steps.length - 1] = { ...last, end: step.end };
    } else if (step) steps.push(step);
    token = nextToken(text, (step ?? token).end);
  }
  return steps;
}
