import type { CodeReference } from "../extensions/steps.ts";
import type { Encoding } from "../formats/format.ts";
import type { JoinType } from "../sql/ast-query.ts";
import type { Field, SqlType } from "../types/sql-type.ts";
import type { KeyWindow, Layout } from "./catalog.ts";
import type { CallExpr, Expr } from "./expressions/expr.ts";

/** Stamps a stored plan, and with it the layout of that query's changelogs and repartition topics. */
export const PLAN_VERSION = 1;

/**
 * What flows out of a node: changes of (key, row before, row after, time).
 *
 * A stream's changes have no row before. A windowed key ends with the window's start and, for a session, its end.
 */
export type Shape = Readonly<{
  isTable: boolean;
  keyTypes: readonly SqlType[];
  window?: KeyWindow;
  columns: readonly Field[];
}>;

export type AggregateWindow = Readonly<
  { graceMs: number } & ({ kind: "time"; sizeMs: number; advanceMs: number } | { kind: "session"; gapMs: number })
>;

/** `isEager` is ksqlDB's join without GRACE: an unmatched row is emitted at once, even if a match comes later. */
export type JoinWindow = Readonly<{ beforeMs: number; afterMs: number; graceMs: number; isEager: boolean }>;

export type SortKey = Readonly<{ column: number; descending: boolean; nullsFirst: boolean }>;

type NodeOf<Fields> = Shape & Readonly<Fields>;

/** `id` names the node's stores and topics, and stays the same through CREATE OR REPLACE. */
type Stateful<Fields> = NodeOf<Fields & { id: number }>;

/** A joined row is the left row, the right row and then the key. `condition` is over that row. */
type Joining = { left: PlanNode; right: PlanNode; type: JoinType; condition?: Expr };

export type PlanNode =
  /** Reads a topic, giving `scanColumns`. A table's changes have no row before yet. State: none. */
  | NodeOf<{ kind: "scan"; source: string; layout: Layout; partitions: number; isSnapshot?: true }>
  /** Gives a table's changes their row before. State: every row. */
  | Stateful<{ kind: "remember"; input: PlanNode }>
  | NodeOf<{ kind: "filter"; input: PlanNode; predicate: Expr }>
  | NodeOf<{ kind: "project"; input: PlanNode; exprs: readonly Expr[] }>
  /** Appends one column per table function, and gives as many rows as the longest of them. */
  | NodeOf<{ kind: "explode"; input: PlanNode; calls: readonly CallExpr[] }>
  /**
   * Computes a new key. A table's row whose key changes is retracted from the old key and added to the new.
   * PARTITION BY gives `needsValue`: by key, whether it is NULL for a record with no value.
   */
  | NodeOf<{ kind: "rekey"; input: PlanNode; keys: readonly Expr[]; needsValue?: readonly boolean[] }>
  /** The stream of a table's changes. */
  | NodeOf<{ kind: "toStream"; input: PlanNode }>
  | NodeOf<{ kind: "union"; inputs: readonly PlanNode[] }>
  /** Moves each change to the partition of its key, through a topic. With `hashAs`, to where that encoding puts it. */
  | Stateful<{ kind: "exchange"; input: PlanNode; partitions: number; hashAs?: Encoding }>
  /** Gives the key, one column per call, then any window bounds. State: one entry per key and open window. */
  | Stateful<{
      kind: "aggregate";
      input: PlanNode;
      calls: readonly Readonly<{ call: CallExpr; filter?: Expr }>[];
      grouping?: AggregateWindow;
      /** `final`: each window once, when it closes. `atEnd`: a bounded query, in which NULL is a key like any other. */
      emit: "changes" | "final" | "atEnd";
      keepsEmptyGroups: boolean;
      /** Gives the result over no rows before any input, as the table of an aggregate with no GROUP BY must. */
      startsWithRow?: boolean;
    }>
  /** Pairs rows that share a key and are close in time. State: both sides, until grace ends. */
  | Stateful<{ kind: "streamJoin"; within: JoinWindow } & Joining>
  /** Looks up each event in a table as it was at the event's time. State: the table and its recent history. */
  | Stateful<{ kind: "lookupJoin" } & Joining>
  /** Joins two tables on their key. State: both. */
  | Stateful<{ kind: "tableJoin" } & Joining>
  /** A foreign-key join, step 1: keys each left row by its foreign key, and appends its own key and a version. */
  | Stateful<{ kind: "subscribe"; input: PlanNode; foreignKey: readonly Expr[] }>
  /** Step 2, beside the right table: gives versioned results under the left key. State: both sides. */
  | Stateful<{ kind: "foreignJoin" } & Joining>
  /** Step 3, by left key again: drops results that a later version has overtaken. State: every result. */
  | Stateful<{ kind: "latestVersion"; input: PlanNode }>
  /** Runs the processor that is step `step` of the plan's code. Gives the key and a struct. State: the user's. */
  | Stateful<{ kind: "process"; input: PlanNode; step: number }>
  /** Joins two bounded inputs once both have ended. State: both, in memory. */
  | NodeOf<{ kind: "boundedJoin"; within?: JoinWindow } & Joining>
  /** Orders a bounded input, and keeps the first `limit` rows. State: those rows, in memory. */
  | NodeOf<{ kind: "sort"; input: PlanNode; by: readonly SortKey[]; limit?: number }>;

export type NodeOfKind<Kind extends PlanNode["kind"]> = Extract<PlanNode, { kind: Kind }>;

/** A persistent query: `root`'s key and columns are the sink's key and value. A pipeline's plan has `code`. */
export type Plan = Readonly<{ version: number; root: PlanNode; sink: Layout; code?: CodeReference }>;

export function inputsOf(node: PlanNode): readonly PlanNode[] {
  if ("input" in node) return [node.input];
  if ("left" in node) return [node.left, node.right];
  return node.kind === "union" ? node.inputs : [];
}

/** Every node of the tree, inputs first. */
export function nodesOf(node: PlanNode): PlanNode[] {
  return [...inputsOf(node).flatMap(nodesOf), node];
}

export function scansOf(node: PlanNode): NodeOfKind<"scan">[] {
  return nodesOf(node).filter((found) => found.kind === "scan");
}

export function shapeOf({ isTable, keyTypes, window, columns }: Shape): Shape {
  return { isTable, keyTypes, window, columns };
}

/** How many values a key of this shape has. */
export function keyWidth({ keyTypes, window }: Shape): number {
  return keyTypes.length + (window ? 1 : 0) + (window?.type === "SESSION" ? 1 : 0);
}
