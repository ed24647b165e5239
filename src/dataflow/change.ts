import type { Code } from "../codegen/code.ts";
import type { ColumnUse } from "../formats/format.ts";
import type { RecordCursor } from "../log/record-cursor.ts";
import { columnsRead, type Expr } from "../planner/expressions/expr.ts";
import { keyWidth, type PlanNode, type Shape } from "../planner/plan.ts";
import type { Row } from "../types/value.ts";
import type { TaskContext } from "./task-context.ts";

/** Passes on one change. No `after` deletes a table's key, or is a stream's record with no value. Nobody changes the rows. */
export type Emit = (key: Row, before: Row | null, after: Row | null, time: number) => void;

/** A change inside generated code: each part is a JavaScript identifier or constant. */
export type Flow = Readonly<{ key: readonly string[]; row: readonly string[]; hasValue: string; time: string }>;

/** Writes the code that consumes a change. It may be called once for each branch of a union. */
export type Step = (code: Code, flow: Flow) => void;

/** What a consumer reads of its input. The rest may be NULL, and a `span` column may hold a `TextSpan`. */
export type Needs = Readonly<{
  key: readonly ColumnUse[];
  row: readonly ColumnUse[];
  before: boolean;
  /** The input is a table that events are looked up in, so it is read ahead of them and sets no clock. */
  isLookup?: boolean;
}>;

/** An operator's wish to be called by the wall clock. What it then does must change its state, so that it is committed. */
export type Alarm = Readonly<{
  /** Infinity for never. Asked after every slice of input. */
  dueAtMs(): number;
  /** It rings only once the task has had no input for this long, and no backlog is left here or upstream. */
  idleMs?: number;
  ring(nowMs: number): void;
}>;

/** A stateful step's duties beside taking changes. Each is done for inputs first. */
export interface Operator {
  readonly alarm?: Alarm;
  /** The task's time limit has moved. */
  advance?(): void;
  /** A commit is about to happen: emit what was held back. */
  flush?(): void;
  /** A bounded input has ended. Yields now and then, so that the query can be paused or cancelled. */
  finish?(): Iterable<unknown>;
}

/** One reading of one topic. */
export type Input = Readonly<{
  node: PlanNode;
  topic: string;
  isLookup: boolean;
  /** Gives the record's time, or -1 if it was skipped. If it throws `SchemaPending`, it has had no effect. */
  process(record: RecordCursor): number;
  /** The same time, with no effect. */
  timeOf(record: RecordCursor): number;
}>;

/** Connects plan nodes to their consumers. */
export interface Wiring {
  readonly context: TaskContext;
  toEmit(node: PlanNode, needs: Needs, emit: Emit): void;
  toStep(node: PlanNode, needs: Needs, step: Step): void;
  addInput(input: Input): void;
  /** Call after connecting the operator's inputs. */
  addOperator(operator: Operator): void;
  generate<Generated>(parameters: readonly string[], body: (code: Code) => void): Generated;
}

export function everyUse(count: number, use: ColumnUse): ColumnUse[] {
  return new Array(count).fill(use);
}

export function needsAll(shape: Shape): Needs {
  return { key: everyUse(keyWidth(shape), "value"), row: everyUse(shape.columns.length, "value"), before: false };
}

export function stronger(left: ColumnUse, right: ColumnUse): ColumnUse {
  return left === "value" || right === "skip" ? left : right;
}

/** For a consumer that keeps what it is given beyond the record in hand. */
export function asValues(uses: readonly ColumnUse[]): ColumnUse[] {
  return uses.map((use) => (use === "skip" ? use : "value"));
}

/** `uses`, and what it takes to compute `exprs`, each of which is itself used as `results` says. */
export function usesFor(
  uses: readonly ColumnUse[],
  exprs: readonly Expr[],
  results?: readonly ColumnUse[],
): ColumnUse[] {
  const needed = [...uses];
  for (const [position, expr] of exprs.entries()) {
    const result = results?.[position] ?? "value";
    if (expr.kind === "column") needed[expr.index] = stronger(needed[expr.index], result);
    else if (result !== "skip") for (const index of columnsRead([expr])) needed[index] = "value";
  }
  return needed;
}

/** The `number`th store of a plan node. The first of each node has the shortest keys. */
export function storeOf(node: Readonly<{ id: number }>, number: number): number {
  return number * 4096 + node.id;
}
