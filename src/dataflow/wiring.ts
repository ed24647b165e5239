/** What operators are made of, and how they are connected. */
import type { Code } from "../codegen/code.ts";
import type { RecordCursor } from "../log/record-cursor.ts";
import type { Needs } from "../plan/needs.ts";
import type { NumberedNode, PlanNode } from "../plan/nodes.ts";
import type { Leaf, NodeLayout } from "../plan/stored-plan.ts";
import type { StoreName } from "../plan/traits.ts";
import type { Alarm } from "../time/timed-task.ts";
import type { Row } from "../types/value.ts";
import type { TaskContext } from "./task-context.ts";

/** Passes on one change. No `after` deletes a table's key, or is a stream's record with no value. Nobody changes the rows. */
export type Emit = (key: Row, before: Row | null, after: Row | null, time: number) => void;

/** A change inside generated code: each part is a JavaScript identifier or constant. */
export type Flow = Readonly<{ key: readonly string[]; row: readonly string[]; hasValue: string; time: string }>;

/** Writes the code that consumes a change. It may be called once for each branch of a union. */
export type Inline = (code: Code, flow: Flow) => void;

/** What a node with state does beside taking changes. Each duty is done for inputs first. */
export interface Operator {
  readonly alarm?: Alarm;
  /** The earliest time of the output that it is holding back for event time to pass. Infinity if there is none. */
  readonly heldFromMs?: number;
  /** Does what is due: event time has moved, or the operator paused and may go on. See `Pace`. */
  advance?(): void;
  /** A commit is about to happen: emit merged updates, and put into its stores what is only in memory. */
  flush?(): void;
  /** Memory is short: put into its stores what it holds beside them. */
  spill?(): void;
  /** Emits each of its present rows again, one at a step, for a table whose topic has lost them. */
  refill?(): Iterator<void>;
  /** A pull query's input has ended. Gives false if it had to pause, and is then called again. */
  finish?(): boolean;
}

/** Signs that a source is declared wrongly, from the values that were read of it. */
export type SourceRemarks = Readonly<{ absentColumns: readonly string[]; timeUnitNotice?: string }>;

/** One reading of one topic. */
export type Input = Readonly<{
  node: Leaf;
  topic: string;
  isLookup: boolean;
  /** If it throws `SchemaPending` or `StrayKey`, it has had no effect. */
  process(record: RecordCursor): void;
  /** Throws what `process` would, and has no effect. Absent if that never throws. */
  check?(record: RecordCursor): void;
  /** The record's place among those of other inputs: its time, or -1 if it should not wait for any. It has no effect. */
  timeOf(record: RecordCursor): number;
  /** Undefined until a value has been read. */
  remarks?(): SourceRemarks | undefined;
}>;

/** Connects plan nodes to their consumers. */
export interface Wiring {
  readonly context: TaskContext;
  layoutOf(node: NumberedNode): NodeLayout;
  /** The number of one of the node's stores; `index` counts within a series. */
  store<Node extends NumberedNode>(node: Node, name: StoreName<Node>, index?: number): number;
  /** Sends `emit` the changes of the node's input `index`, with the columns that its layout says. */
  connect(node: NumberedNode, index: number, emit: Emit): void;
  /** As `connect`, for a join that keeps rows as bytes. `needs` is what is asked of the join. */
  connectBytes(node: NumberedNode, index: number, needs: Needs, emit: Emit): void;
  toEmit(node: PlanNode, needs: Needs, emit: Emit): void;
  toInline(node: PlanNode, needs: Needs, inline: Inline): void;
  addInput(input: Input): void;
  /** Call after connecting the operator's inputs. */
  addOperator(operator: Operator): void;
  generate<Generated>(parameters: readonly string[], body: (code: Code) => void): Generated;
}

/** Builds the running form of one kind of node, and connects it to its inputs. */
export type Wire<Node> = (node: Node, needs: Needs, emit: Emit, wiring: Wiring) => void;

export function hasNull(key: Row): boolean {
  for (let index = 0; index < key.length; index++) if (key[index] === null) return true;
  return false;
}
