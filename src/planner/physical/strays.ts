/**
 * Keeps results right whichever partitioner wrote a topic.
 *
 * A plan trusts that a key lies where Java's producer would put it, which spares most queries a shuffle. librdkafka hashes
 * keys differently, so each scan that is trusted checks every record. At the first stray, the query moves to the plan that
 * `withShuffledScans` gives. That sends each record to the partition where it was expected, so the state stays valid.
 */
import type { FormatRegistry } from "../../formats/formats.ts";
import { looksUp, type NodeOfKind, nodesOf, type PlanNode, rewrite, shapeOf } from "../../plan/nodes.ts";
import { type Fragment, fragmentsOf, type LaidOut, type Leaf, localNodes, type Plan } from "../../plan/stored-plan.ts";
import { keepsState } from "../../plan/traits.ts";
import type { FunctionContext } from "../expressions/call-site.ts";
import { freshIds } from "./fresh-ids.ts";
import { layOut } from "./layouts.ts";
import { cutIntoStages, storedStage } from "./stages.ts";

type Scan = NodeOfKind<"scan">;

/** `includesNull`: the records with no key form one group, so they too must lie in one partition, the first. */
export type TrustedScan = Readonly<{ scan: Scan; includesNull: boolean }>;

/** The steps with state that the rows of `leaf` reach in its own stage. */
const stateAbove = (leaf: Leaf, { nodes }: Fragment): PlanNode[] =>
  nodes.filter((node) => keepsState(node) && localNodes(node).includes(leaf));

const groupsNulls = (node: PlanNode, { layouts }: LaidOut): boolean =>
  node.kind === "aggregate" ? !layouts[node.id].dropsNullKey : node.kind === "over" || node.kind === "streamOver";

/** The scans whose keys must be where they are expected: those under state, and every table, whose rows replace each other. */
export function trustedScans(plan: LaidOut): TrustedScan[] {
  return fragmentsOf(plan).flatMap((fragment) =>
    fragment.leaves.flatMap((scan) => {
      if (scan.kind !== "scan" || scan.partitions === 1 || scan.keyTypes.length === 0) return [];
      const { exchange } = fragment;
      const isShuffled = exchange?.input === scan && (!scan.isTable || plan.layouts[exchange.id].isOrdered);
      const above = stateAbove(scan, fragment);
      const includesNull = above.some((node) => groupsNulls(node, plan));
      return !isShuffled && (above.length > 0 || scan.isTable) ? [{ scan, includesNull }] : [];
    }),
  );
}

/** A topic's hash gives a NULL key no partition. Where such rows form a group, an exchange by that hash must gather them. */
export function withNullsGathered(plan: LaidOut): PlanNode {
  const isGrouped = (leaf: Leaf, fragment: Fragment): boolean =>
    stateAbove(leaf, fragment).some((node) => groupsNulls(node, plan));
  const ids = fragmentsOf(plan).flatMap((fragment) =>
    fragment.leaves.flatMap((leaf) => (leaf.kind === "exchange" && isGrouped(leaf, fragment) ? leaf.id : [])),
  );
  return rewrite(plan.root, (node) =>
    node.kind === "exchange" && node.hashAs && ids.includes(node.id) ? { ...node, gathersNulls: true } : node,
  );
}

/** A registry format writes one key as other bytes under another schema id, so no check of a table's bytes can clear it. */
export function hasUncheckableKey({ isTable, layout }: Scan, formats: FormatRegistry): boolean {
  return isTable && formats.get(layout.key.format)?.schemas !== undefined;
}

/** The scan behind an exchange that leaves each record where the plan expects it. */
export function exchanged(scan: Scan, trusted: readonly TrustedScan[], id: number, formats: FormatRegistry): PlanNode {
  const { partitions, layout } = scan;
  const found = trusted.find((candidate) => candidate.scan === scan);
  const hashAs = formats.get(layout.key.format)?.schemas ? undefined : layout.key;
  const how = found ? { hashAs, gathersNulls: found.includesNull } : { keepsPartition: true as const };
  return { ...shapeOf(scan), kind: "exchange", id, input: scan, partitions, ...how };
}

/** Ends a stage at `input`, and moves no row to another partition. */
export function handedOn(input: PlanNode, partitions: number, id: number): PlanNode {
  return { ...shapeOf(input), kind: "exchange", id, input, partitions, keepsPartition: true };
}

/** Stages keep their numbers, and nodes their layouts. The new stages, which read the scans, come last. */
export function withShuffledScans(
  plan: Plan,
  topics: readonly string[],
  context: FunctionContext & Readonly<{ formats: FormatRegistry }>,
): Plan {
  const trusted = trustedScans(plan);
  if (!trusted.some(({ scan }) => topics.includes(scan.layout.topic))) return plan;
  const nextId = freshIds(plan.root);
  // Every scan of such a topic moves, since a topic is read by one stage.
  const lookedUp = nodesOf(plan.root).flatMap((node) => (looksUp(node) ? localNodes(node.right) : []));
  const root = rewrite(plan.root, (scan) => {
    if (scan.kind !== "scan" || !topics.includes(scan.layout.topic)) return scan;
    const moved = exchanged(scan, trusted, nextId(), context.formats);
    // A lookup reads its table ahead of the events, so the rows must have been put in order by a stage before it.
    return lookedUp.includes(scan) ? handedOn(moved, scan.partitions, nextId()) : moved;
  });
  const fresh = layOut(root, { ...context, ordersExchanges: true });
  const layouts = { ...fresh.layouts, ...plan.layouts };
  // A key may now be in two partitions, and its latest row must win.
  for (const node of nodesOf(root))
    if (node.kind === "exchange" && node.isTable && !plan.layouts[node.id] && !node.keepsPartition)
      layouts[node.id] = { ...layouts[node.id], isOrdered: true };
  const laidOut = { root, layouts, overloads: plan.overloads };
  const fragments = fragmentsOf(laidOut);
  const writing = (id: number | null): typeof fragments =>
    fragments.filter(({ exchange }) => (exchange?.id ?? null) === id);
  const kept = plan.stages.map(({ writes }) => storedStage(writes.flatMap(writing), laidOut));
  const added = fragments.filter(({ exchange }) => exchange && !plan.layouts[exchange.id]);
  const shuffled = [...(plan.shuffled ?? []), topics];
  return { ...plan, ...laidOut, shuffled, stages: [...kept, ...cutIntoStages(laidOut, added)] };
}
