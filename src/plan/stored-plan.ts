/**
 * The physical plan. It is stored in the command log, and it alone decides a query's topics, stores and layouts, so
 * that a change to the planner cannot make a running query misread its own bytes.
 */
import type { CodeReference } from "../extensions/steps.ts";
import type { Layout } from "./catalog.ts";
import type { Needs } from "./needs.ts";
import { inputsOf, type NodeOfKind, nodesOf, type PlanNode } from "./nodes.ts";

export const PLAN_VERSION = 2;

/**
 * What a group stores for one aggregate call:
 * - `fold`, `appendOnlyFold`: the state of that fold of the function, in a slot of the group's entry;
 * - `distinct`: each distinct value with its count, in a store of the call's own;
 * - `distinctFold`: the state of that fold, and the values that it has seen, in a store that calls with one argument share;
 * - `rows`: the arguments of each row, in such a store, which are folded again after one is taken back.
 */
export type AccumulatorLayout = "fold" | "appendOnlyFold" | "distinct" | "distinctFold" | "rows";

export type NodeLayout = Readonly<{
  /** The numbers that start the keys of its stores, by name. */
  stores: Readonly<Record<string, number>>;
  /** What it asks of each input. Columns that it skips are stored, or shuffled, as NULL. */
  reads: readonly Needs[];
  /** An aggregate's, by call. */
  accumulators?: readonly AccumulatorLayout[];
  /** The aggregate stores each stretch of time that hopping windows share, and not each window. */
  hasPanes?: boolean;
  /** The aggregate's key goes to a topic that cannot hold NULL, so such a row is dropped while its record is in hand. */
  dropsNullKey?: boolean;
  /** A foreign-key join notes which left rows have no result. */
  marksUnmatched?: boolean;
  /** A stream join keeps its rows in one segment for each span this long. */
  segmentMs?: number;
  /** What it keeps of a window is deleted once event time is this far past the window's end. */
  expiresAfterMs?: number;
  /** The reader of an exchange puts the records of its writers back in order. */
  isOrdered?: boolean;
  /** The writers read a topic whose own order is partly chance, so it orders by event time alone. */
  ordersByTime?: boolean;
}>;

/** All that it takes to run a tree of nodes. A push or pull query has this much, and does not store it. */
export type LaidOut = Readonly<{
  root: PlanNode;
  /** By node id. */
  layouts: Readonly<Record<number, NodeLayout>>;
  /** By `callKey`, the overload that each call was planned with. */
  overloads: Readonly<Record<string, string>>;
}>;

/** A stage's place in `Plan.stages` names its changelog topic and its tasks. */
export type StoredStage = Readonly<{
  /** What it writes: the ids of exchanges, and null for the sink. */
  writes: readonly (number | null)[];
  isStateful: boolean;
}>;

/** A persistent query: `root`'s key and columns are the sink's key and value. A pipeline's plan has `code`. */
export type Plan = LaidOut &
  Readonly<{
    version: number;
    sink: Layout;
    code?: CodeReference;
    stages: readonly StoredStage[];
    /** The topics that turned out to hold stray keys, in the groups and the order in which that was found. */
    shuffled?: readonly (readonly string[])[];
  }>;

export type Leaf = NodeOfKind<"scan" | "exchange">;

/** The part of a plan that writes one topic: an exchange's, or the sink. `nodes` end at its `leaves`. */
export type Fragment = Readonly<{
  exchange?: NodeOfKind<"exchange">;
  nodes: readonly PlanNode[];
  leaves: readonly Leaf[];
}>;

/** Fragments that run together, as one task for each partition. */
export type Stage = Readonly<{
  index: number;
  fragments: readonly Fragment[];
  leaves: readonly Leaf[];
  isStateful: boolean;
}>;

/** The nodes from `node` down to the topics that it reads. */
export function localNodes(node: PlanNode): PlanNode[] {
  return node.kind === "exchange" ? [node] : [...inputsOf(node).flatMap(localNodes), node];
}

const knownFragments = new WeakMap<PlanNode, Fragment[]>();

/** Consumers first. */
export function fragmentsOf({ root }: Pick<Plan, "root">): readonly Fragment[] {
  const exchanges = (): NodeOfKind<"exchange">[] => nodesOf(root).filter((node) => node.kind === "exchange");
  const fragments =
    knownFragments.get(root) ??
    [undefined, ...exchanges().reverse()].map((exchange) => {
      const nodes = localNodes(exchange?.input ?? root);
      return { exchange, nodes, leaves: nodes.filter((node) => node.kind === "scan" || node.kind === "exchange") };
    });
  knownFragments.set(root, fragments);
  return fragments;
}

export function stagesOf(plan: Plan): Stage[] {
  const all = fragmentsOf(plan);
  return plan.stages.map(({ writes, isStateful }, index) => {
    const fragments = writes.flatMap((id) => all.filter(({ exchange }) => (exchange?.id ?? null) === id));
    return { index, fragments, leaves: fragments.flatMap(({ leaves }) => leaves), isStateful };
  });
}

/** How many tasks a stage or fragment had when it was planned. */
export function plannedTasks({ leaves }: Pick<Stage, "leaves">): number {
  return Math.max(...leaves.map(({ partitions }) => partitions));
}

/** A query's plan, and the consumer group that runs it. The group's id also starts the names of its internal topics. */
export type PlacedPlan = Readonly<{ id: string; groupId: string; plan: Plan }>;

export const exchangeTopic = (groupId: string, exchangeId: number): string => `${groupId}-${exchangeId}-repartition`;

export const changelogTopic = (groupId: string, stageIndex: number): string => `${groupId}-${stageIndex}-changelog`;

export function topicOf(leaf: Leaf, groupId: string): string {
  return leaf.kind === "scan" ? leaf.layout.topic : exchangeTopic(groupId, leaf.id);
}
