/**
 * Reads a plan of version 1 as one of today's, with the same topics, stores and bytes.
 *
 * Version 1 stored only the tree, and worked out the rest at each start. What it worked out is fixed here, and by the
 * saved plans in the tests. Servers of both versions can therefore run one query together.
 */
import type { CodeReference } from "../extensions/steps.ts";
import type { Layout } from "../plan/catalog.ts";
import { subscriptionColumns, versionedColumns } from "../plan/foreign-key.ts";
import { needsAll } from "../plan/needs.ts";
import { type NodeOfKind, nodesOf, type PlanNode, rewrite } from "../plan/nodes.ts";
import { type NodeLayout, PLAN_VERSION, type Plan } from "../plan/stored-plan.ts";
import { inputNeeds, isNumbered } from "../plan/traits.ts";
import type { FunctionContext } from "../planner/expressions/call-site.ts";
import { layOut, STORES_PER_SLOT } from "../planner/physical/layouts.ts";
import { withSink } from "../planner/physical/physical-plan.ts";
import { cutIntoStages } from "../planner/physical/stages.ts";

type PlanV1 = Readonly<{ version: number; root: PlanNode; sink: Layout; code?: CodeReference }>;

const SLOTS: Readonly<Record<string, Readonly<Record<string, number>>>> = {
  remember: { rows: 0 },
  aggregate: { groups: 0, clock: 1, timers: 2, calls: 4 },
  streamJoin: { rows: 0, clock: 2, timers: 4 },
  lookupJoin: { latest: 0, history: 1, timers: 2, clock: 3 },
  tableJoin: { rows: 0 },
  subscribe: { foreignKeys: 0, version: 1 },
  foreignJoin: { subscribers: 0, rows: 1 },
  latestVersion: { results: 0, timers: 1, clock: 2 },
  process: { clock: 0, streamTimers: 1, wallTimers: 2, user: 3 },
};

/** The steps of a foreign-key join named the columns of the row inside their messages, and not those of the messages. */
function withTrueColumns(node: PlanNode): PlanNode {
  if (node.kind === "subscribe") return { ...node, columns: subscriptionColumns(node.input) };
  if (node.kind === "foreignJoin") return { ...node, columns: versionedColumns(node.columns) };
  return node.kind === "exchange" ? { ...node, columns: node.input.columns } : node;
}

/** An aggregate stored each distinct value by itself, and shuffled an argument as often as its calls named it. */
function keepAggregate({ id, input }: NodeOfKind<"aggregate">, layouts: Record<number, NodeLayout>): void {
  const { accumulators, reads } = layouts[id];
  const needs = { ...reads[0], row: needsAll(input).row };
  const kept = accumulators?.map((layout) => (layout === "distinctFold" ? "distinct" : layout));
  layouts[id] = { ...layouts[id], accumulators: kept, reads: [needs] };
  if (input.kind === "exchange") layouts[input.id] = { ...layouts[input.id], reads: inputNeeds(input, needs) };
}

function upgradePlan(stored: PlanV1, context: FunctionContext): Plan {
  const root = rewrite(stored.root, withTrueColumns);
  const laidOut = withSink(layOut(root, { ...context, ordersExchanges: false }), stored.sink);
  const layouts = { ...laidOut.layouts };
  for (const { id, kind } of nodesOf(root).filter(isNumbered)) {
    const stores = Object.entries(SLOTS[kind] ?? {}).map(([name, slot]) => [name, slot * STORES_PER_SLOT + id]);
    layouts[id] = {
      ...layouts[id],
      hasPanes: undefined,
      marksUnmatched: undefined,
      stores: { ...layouts[id].stores, ...Object.fromEntries(stores) },
    };
  }
  for (const node of nodesOf(root)) if (node.kind === "aggregate") keepAggregate(node, layouts);
  return { ...stored, ...laidOut, version: PLAN_VERSION, layouts, stages: cutIntoStages(laidOut) };
}

/** A query with a plan of any other version is given back as it is. */
export function upgradeQuery<Query extends Readonly<{ plan: Plan }>>(
  query: Query,
  functions: FunctionContext["functions"],
): Query {
  return query.plan.version === 1 ? { ...query, plan: upgradePlan(query.plan, { functions, settings: {} }) } : query;
}
