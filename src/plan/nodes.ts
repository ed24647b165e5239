import type { Encoding } from "../formats/format.ts";
import type { JoinType, WindowFunction } from "../sql/ast-query.ts";
import type { Field, SqlType } from "../types/sql-type.ts";
import type { KeyWindow, Layout } from "./catalog.ts";
import type { CallExpr, Expr } from "./expr.ts";
import type { WindowCall } from "./window-calls.ts";

/**
 * What flows out of a node: changes of (key, row before, row after, time).
 *
 * A stream's changes have no row before. A windowed key ends with the window's start and, for a session, its end.
 */
export type Shape = Readonly<{
  isTable: boolean;
  /** A table's key is the identity of a row. */
  keyTypes: readonly SqlType[];
  /** How many of the key's leading columns choose a row's partition, if not all. Rows that share them stay together. */
  partitionColumns?: number;
  window?: KeyWindow;
  columns: readonly Field[];
}>;

export type AggregateWindow = Readonly<
  { graceMs: number } & ({ kind: "time"; sizeMs: number; advanceMs: number } | { kind: "session"; gapMs: number })
>;

/** `isEager` marks a join without GRACE: an unmatched row is reported long before the join stops matching it. */
export type JoinWindow = Readonly<{ beforeMs: number; afterMs: number; graceMs: number; isEager: boolean }>;

/** With no GRACE, how long past its end a window waits before a result that cannot be taken back: its length, up to a minute. */
export const defaultAllowanceMs = (lengthMs: number): number => Math.min(lengthMs, 60_000);

export type SortKey = Readonly<{ column: number; descending: boolean; nullsFirst: boolean }>;

type NodeOf<Fields> = Shape & Readonly<Fields>;

/** `id` names the node's stores and topics, and stays the same through CREATE OR REPLACE. */
type Stateful<Fields> = NodeOf<Fields & { id: number }>;

/** With `ttlMs`, a key that has had no change for that long is deleted, with all that is kept for it. */
type Expiring<Fields> = Stateful<Fields & { ttlMs?: number }>;

/** Appends a column for each call. The input's `partitionColumns` name a row's partition, and `by` orders it. */
type Windowing = { input: PlanNode; by: readonly SortKey[]; calls: readonly WindowCall[] };

/** MARK, for EXISTS and IN, gives each left row once. Its last column says whether the row has a match. */
export type JoinKind = JoinType | "MARK";

/** A joined row is the left row, the right row and then, for a join by key, the key. `condition` is over that row. */
type Joining = { left: PlanNode; right: PlanNode; type: JoinKind; condition?: Expr };

/** The first `joinKeyWidth` parts of each input's key are what they are joined on. The rest tell its rows apart. */
type JoiningMany = Joining & { joinKeyWidth: number };

type ScanNode = NodeOf<{
  kind: "scan";
  source: string;
  layout: Layout;
  partitions: number;
  isSnapshot?: true;
  /** For a windowed topic, if known: no row changes once event time is this far past the end of its window. */
  settlesAfterMs?: number;
}>;

export type PlanNode =
  /** Reads a topic, giving `scanColumns`. A table's changes have no row before yet. State: none. */
  | ScanNode
  /** Stands in for `scan`, of a derived table, whose rows `input` computes again. State: none. */
  | NodeOf<{ kind: "inlined"; input: PlanNode; scan: ScanNode }>
  /** Gives a table's changes their row before. If it `followsEvents` of a database, it applies their truncations. State: every row. */
  | Expiring<{ kind: "remember"; input: PlanNode; followsEvents?: true }>
  | NodeOf<{ kind: "filter"; input: PlanNode; predicate: Expr }>
  | NodeOf<{ kind: "project"; input: PlanNode; exprs: readonly Expr[] }>
  /** Appends one column per table function, and gives as many rows as the longest of them. */
  | NodeOf<{ kind: "explode"; input: PlanNode; calls: readonly CallExpr[] }>
  /**
   * Computes a new key. A table's row whose key changes is retracted from the old key and added to the new.
   * PARTITION BY gives `needsValue`: by key, whether it is NULL for a record with no value.
   * With `keepsIdentity`, the old key follows the new one, so that a table's rows stay apart.
   */
  | NodeOf<{
      kind: "rekey";
      input: PlanNode;
      keys: readonly Expr[];
      needsValue?: readonly boolean[];
      keepsIdentity?: true;
    }>
  /** The stream of a table's changes. */
  | NodeOf<{ kind: "toStream"; input: PlanNode }>
  /** A union of tables has no key, and a stream in it only ever adds rows. */
  | NodeOf<{ kind: "union"; inputs: readonly PlanNode[] }>
  /**
   * Makes a table of rows that have no identity, given that equal rows are in one partition. The key is the leading
   * parts of the input's, and then a text that is also the last column. State: a count for each distinct row.
   * With `isByAllColumns`, all of them chose the partition, so rows are equal only if even the unused ones are.
   */
  | Stateful<{ kind: "identify"; input: PlanNode; isByAllColumns?: true }>
  /**
   * Moves each change to the partition of its key, through a topic. With `hashAs`, to where that encoding puts it.
   * With `keepsPartition` it moves nothing, and only ends a stage. A stream's records with no key stay in their
   * partition, unless it `gathersNulls`.
   */
  | Stateful<{
      kind: "exchange";
      input: PlanNode;
      partitions: number;
      hashAs?: Encoding;
      /** Only these parts of the key are hashed. */
      hashParts?: readonly number[];
      keepsPartition?: true;
      gathersNulls?: boolean;
    }>
  /** Gives the key, one column per call, then any window bounds. State: one entry per key and open window. */
  | Expiring<{
      kind: "aggregate";
      input: PlanNode;
      calls: readonly Readonly<{ call: CallExpr; filter?: Expr }>[];
      grouping?: AggregateWindow;
      /** `final`: each window once, when it closes. `atEnd`: a bounded query, in which NULL is a key like any other. */
      emit: "changes" | "final" | "atEnd";
      keepsEmptyGroups: boolean;
      /** Gives the result over no rows before any input, as the table of an aggregate with no GROUP BY must. */
      startsWithRow?: boolean;
      /** A result depends on the order of the rows, as LATEST_BY_OFFSET's does. */
      dependsOnOrder?: true;
    }>
  /** Pairs rows that share a key and are close in time. State: both sides, until grace ends. */
  | Stateful<{ kind: "streamJoin"; within: JoinWindow } & Joining>
  /**
   * Looks up each event in a table as it was at the event's time. State: the table and its recent history.
   * With `graceMs`, an event whose key has no row waits that long for one. If `isStrict`, a later row is no match.
   */
  | Stateful<{ kind: "lookupJoin"; graceMs?: number; isStrict?: true } & Joining>
  /** Joins two tables on their key. State: both. */
  | Stateful<{ kind: "tableJoin" } & Joining>
  /**
   * Joins any number of rows to any number. A table's key is the join key, the parts of each input's key that are in
   * `identities`, and for FULL whether the left row is missing. Two streams give a stream.
   * State: both inputs. With `expiry`, a part of the join key is a window's bound, and its rows go that long after it.
   */
  | Stateful<
      {
        kind: "join";
        identities: readonly (readonly number[])[];
        expiry?: Readonly<{ keyPart: number; afterMs: number }>;
      } & JoiningMany
    >
  /** As `lookupJoin`, but an event finds all the rows that have its join key. State: the table, its history and an index. */
  | Stateful<{ kind: "indexJoin"; isStrict?: true } & JoiningMany>
  /** Gives constant rows, once. As a table, it is keyed by their numbers. State: whether it has. */
  | Stateful<{ kind: "values"; rows: readonly (readonly Expr[])[] }>
  /** A foreign-key join, step 1: keys each left row by its foreign key. Gives `subscriptionColumns`. */
  | Stateful<{ kind: "subscribe"; input: PlanNode; foreignKey: readonly Expr[] }>
  /** Step 2, beside the right table: gives `versionedColumns` under the left key. State: both sides. */
  | Stateful<{ kind: "foreignJoin" } & Joining>
  /** Step 3, by left key again: drops results that a later version has overtaken. State: every result. */
  | Stateful<{ kind: "latestVersion"; input: PlanNode }>
  /** Runs the processor that is step `step` of the plan's code. Gives the key and a struct. State: the user's. */
  | Stateful<{ kind: "process"; input: PlanNode; step: number }>
  /** Joins two bounded inputs, of which the right is read first. State: the right. */
  | Stateful<{ kind: "boundedJoin"; within?: JoinWindow } & Joining>
  /** Window functions over rows that may change or come in any order. State: the rows, and their results. */
  | Expiring<
      Windowing & {
        kind: "over";
        /** The input has no identity, so each row is known by its time and a number. */
        numbersRows?: true;
        /** The order is by event time, latest first. So of two rows with one time, the later arrival is first too. */
        isLatestFirst?: true;
        /** The parts of the identity that follow the partition in the key. If absent, the rank does, unless `limit` is 1. */
        keyFrom?: readonly number[];
        /** Keeps only the rows up to this rank, which is the only call. */
        limit?: number;
        /** A partition cannot change, and is forgotten, once event time is `afterMs` past this part of its key. */
        settles?: Readonly<{ part: number; afterMs: number }>;
      }
    >
  /** Window functions over a stream in event-time order. State: the rows within `graceMs` or a frame, and each partition's totals. */
  | Expiring<Windowing & { kind: "streamOver"; graceMs: number }>
  /**
   * Gives a row for each window that holds `time`, with the window's start, end and last millisecond. Where a table's row
   * can be in several, the end leads its key. A SESSION never runs: the planner makes it an aggregate, or refuses it.
   */
  | NodeOf<{ kind: "windows"; input: PlanNode; time: Expr; windows: WindowFunction; sessionKey: readonly Expr[] }>
  /** The table of the rows for which the wall clock has reached every `from` and no `until`. State: those, and rows to come. */
  | Stateful<{ kind: "temporalFilter"; input: PlanNode; from: readonly Expr[]; until: readonly Expr[] }>
  /** Orders a bounded input, and keeps the first `limit` rows after `offset`. State: those rows. */
  | Stateful<{ kind: "sort"; input: PlanNode; by: readonly SortKey[]; limit?: number; offset?: number }>;

export type NodeOfKind<Kind extends PlanNode["kind"]> = Extract<PlanNode, { kind: Kind }>;

/** A node that has stores or a topic of its own. */
export type NumberedNode = Extract<PlanNode, { id: number }>;

export type JoinNode = Extract<PlanNode, { left: PlanNode }>;

/** No default branch: a new kind of node fails to compile until it is handled. */
export function inputsOf(node: PlanNode): readonly PlanNode[] {
  switch (node.kind) {
    case "scan":
    case "values":
      return [];
    case "union":
      return node.inputs;
    case "streamJoin":
    case "lookupJoin":
    case "tableJoin":
    case "join":
    case "indexJoin":
    case "foreignJoin":
    case "boundedJoin":
      return [node.left, node.right];
    case "identify":
    case "inlined":
    case "remember":
    case "filter":
    case "project":
    case "explode":
    case "rekey":
    case "toStream":
    case "exchange":
    case "aggregate":
    case "subscribe":
    case "latestVersion":
    case "process":
    case "over":
    case "streamOver":
    case "windows":
    case "temporalFilter":
    case "sort":
      return [node.input];
  }
}

export const isJoin = (node: PlanNode): node is JoinNode => node.kind !== "union" && inputsOf(node).length === 2;

/** Whether the node's left rows are events that look up the versions of a table on its right. */
export const looksUp = (node: PlanNode): node is NodeOfKind<"lookupJoin" | "indexJoin"> =>
  node.kind === "lookupJoin" || node.kind === "indexJoin";

/** The tree with `change` applied to each node, inputs first. */
export function rewrite(node: PlanNode, change: (node: PlanNode) => PlanNode): PlanNode {
  const inputs = inputsOf(node).map((input) => rewrite(input, change));
  if (node.kind === "scan" || node.kind === "values") return change(node);
  if (node.kind === "union") return change({ ...node, inputs });
  return change(isJoin(node) ? { ...node, left: inputs[0], right: inputs[1] } : { ...node, input: inputs[0] });
}

/** Every node of the tree, inputs first. */
export function nodesOf(node: PlanNode): PlanNode[] {
  return [...inputsOf(node).flatMap(nodesOf), node];
}

export function scansOf(node: PlanNode): NodeOfKind<"scan">[] {
  return nodesOf(node).filter((found) => found.kind === "scan");
}

export function shapeOf({ isTable, keyTypes, partitionColumns, window, columns }: Shape): Shape {
  return { isTable, keyTypes, partitionColumns, window, columns };
}

/** How many values a key of this shape has. */
export function keyWidth({ keyTypes, window }: Shape): number {
  return keyTypes.length + (window ? 1 : 0) + (window?.type === "SESSION" ? 1 : 0);
}
