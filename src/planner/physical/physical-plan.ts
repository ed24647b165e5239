/** From the logical plan to the one that runs, and is stored. */

import type { CodeReference } from "../../extensions/steps.ts";
import type { FormatRegistry } from "../../formats/formats.ts";
import type { Layout } from "../../plan/catalog.ts";
import { needsAll } from "../../plan/needs.ts";
import { looksUp, type NodeOfKind, nodesOf, type PlanNode, rewrite } from "../../plan/nodes.ts";
import {
  type Fragment,
  fragmentsOf,
  type LaidOut,
  type Leaf,
  localNodes,
  PLAN_VERSION,
  type Plan,
} from "../../plan/stored-plan.ts";
import { keepsState, scanNeeds } from "../../plan/traits.ts";
import { hasQuirks } from "../../types/quirks.ts";
import type { FunctionContext } from "../expressions/call-site.ts";
import { freshIds } from "./fresh-ids.ts";
import { layOut } from "./layouts.ts";
import { cutIntoStages } from "./stages.ts";
import { exchanged, handedOn, trustedScans, withNullsGathered } from "./strays.ts";
import { rememberVolatile } from "./volatile.ts";

type Context = FunctionContext & Readonly<{ formats: FormatRegistry; mixedTopics?: readonly string[] }>;

/**
 * Rows are put in order where an exchange is read. So a scan that must be in order gets one if its topic is mixed and none
 * follows, or if its rows would overtake those of another input that wait there.
 */
function withScansOrdered(laidOut: LaidOut, { formats, mixedTopics = [] }: Context): PlanNode {
  const [trusted, nextId] = [trustedScans(laidOut), freshIds(laidOut.root)];
  const inOrder = new Map(scanNeeds(laidOut.root, needsAll(laidOut.root)).filter(([, needs]) => needs.inOrder));
  const waits = (leaf: Leaf): boolean => leaf.kind === "exchange" && laidOut.layouts[leaf.id].isOrdered === true;
  return rewrite(laidOut.root, (scan) => {
    const own = fragmentsOf(laidOut).find(({ leaves }) => leaves.includes(scan as Leaf));
    if (scan.kind !== "scan" || !own || !inOrder.has(scan)) return scan;
    const isPassedOn = own.exchange && !own.nodes.some(keepsState);
    const isMixed = mixedTopics.includes(scan.layout.topic) && !isPassedOn;
    const overtakes = !inOrder.get(scan)?.isLookup && own.leaves.some(waits);
    return isMixed || overtakes ? exchanged(scan, trusted, nextId(), formats) : scan;
  });
}

/**
 * Fragments that read one topic share a stage. If one of them also read what another writes, that stage would wait for
 * its own output. So there the scan gets an exchange, and every stage comes after those that feed it.
 */
function withoutCycles(laidOut: LaidOut, { formats }: Context): PlanNode {
  const [fragments, trusted, nextId] = [fragmentsOf(laidOut), trustedScans(laidOut), freshIds(laidOut.root)];
  const reads = ({ leaves }: Fragment, topic: string): boolean =>
    leaves.some((leaf) => leaf.kind === "scan" && leaf.layout.topic === topic);
  return rewrite(laidOut.root, (scan) => {
    const own = fragments.find(({ leaves }) => leaves.includes(scan as Leaf));
    if (scan.kind !== "scan" || !own?.leaves.some(({ kind }) => kind === "exchange")) return scan;
    const isShared = fragments.some((other) => other !== own && reads(other, scan.layout.topic));
    return isShared ? exchanged(scan, trusted, nextId(), formats) : scan;
  });
}

/**
 * A table that events are looked up in is read ahead of them, as it comes. Rows that wait to be put in order cannot be,
 * nor the sides of a join, which are merged by time. So they get a stage of their own.
 */
function orderedApart({ root, layouts }: LaidOut): PlanNode {
  const nextId = freshIds(root);
  return rewrite(root, (node) => {
    if (!looksUp(node) || node.right.kind === "exchange") return node;
    const leaves = localNodes(node.right).filter((found) => found.kind === "exchange" || found.kind === "scan");
    const isOrdered = leaves.some((leaf) => leaf.kind === "exchange" && layouts[leaf.id]?.isOrdered);
    return isOrdered || leaves.length > 1
      ? { ...node, right: handedOn(node.right, leaves[0].partitions, nextId()) }
      : node;
  });
}

/** The aggregate whose key is that of the result, if there is one. */
function keyingAggregate(node: PlanNode): NodeOfKind<"aggregate"> | undefined {
  if (node.kind === "aggregate") return node;
  const keepsKey = node.kind === "project" || node.kind === "filter" || node.kind === "remember";
  return keepsKey ? keyingAggregate(node.input) : undefined;
}

/** A compacted topic refuses a record with no key, and the KAFKA format has no other way to write NULL. */
export function withSink(laidOut: LaidOut, { key }: Layout): LaidOut {
  const node = key.format === "KAFKA" ? keyingAggregate(laidOut.root) : undefined;
  if (!node) return laidOut;
  return {
    ...laidOut,
    layouts: { ...laidOut.layouts, [node.id]: { ...laidOut.layouts[node.id], dropsNullKey: true } },
  };
}

/** For a push or pull query, which is one task. */
export function transientLayout(logical: PlanNode, context: FunctionContext): LaidOut {
  return layOut(rememberVolatile(logical, context.functions, freshIds(logical)), {
    ...context,
    ordersExchanges: false,
  });
}

export function physicalPlan(logical: PlanNode, sink: Layout, context: Context, code?: CodeReference): Plan {
  const options = { ...context, ordersExchanges: !hasQuirks(context.settings) };
  const stable = rememberVolatile(logical, context.functions, freshIds(logical));
  const steps = options.ordersExchanges ? [withScansOrdered, withoutCycles, orderedApart, withNullsGathered] : [];
  let laidOut = withSink(layOut(stable, options), sink);
  // An exchange that one step adds may call for one from another.
  for (let count = 0; count < nodesOf(laidOut.root).length; ) {
    count = nodesOf(laidOut.root).length;
    for (const step of steps) laidOut = withSink(layOut(step(laidOut, context), options), sink);
  }
  return { version: PLAN_VERSION, ...laidOut, stages: cutIntoStages(laidOut), sink, code };
}
