/** Decides what each node stores and shuffles, and how. */

import { type CallExpr, type Expr, operandsOf } from "../../plan/expr.ts";
import { type Needs, needsAll } from "../../plan/needs.ts";
import {
  inputsOf,
  type JoinWindow,
  looksUp,
  type NodeOfKind,
  type NumberedNode,
  nodesOf,
  type PlanNode,
} from "../../plan/nodes.ts";
import { type AccumulatorLayout, type LaidOut, localNodes, type NodeLayout } from "../../plan/stored-plan.ts";
import { inputNeeds, isNumbered, settlesAfterMs, traitsOf } from "../../plan/traits.ts";
import { hasQuirks } from "../../types/quirks.ts";
import { aggregateBody } from "../expressions/aggregate-body.ts";
import { callKey, type FunctionContext, overloadText, plannedCall } from "../expressions/call-site.ts";

/** A store's number is its slot times this, plus its node's id. So the first store of each node has the shortest keys. */
export const STORES_PER_SLOT = 4096;

const LONGEST_SEGMENT_MS = 2 ** 30;

/** With fewer, adding a row to each of its windows costs less than keeping a queue of panes. */
const LEAST_OVERLAPS_FOR_PANES = 6;

export type LayoutOptions = FunctionContext &
  /** `mixedTopics` are derived streams in which the records of several tasks lie in the order of their arrival. */
  Readonly<{ ordersExchanges: boolean; mixedTopics?: readonly string[] }>;

/** Wide enough that a probe visits few segments, and narrow enough that rows expire soon after they may. */
function segmentMsOf({ beforeMs, afterMs, graceMs }: JoinWindow): number {
  const windowMs = beforeMs + afterMs;
  return Math.min(LONGEST_SEGMENT_MS, Math.max(1000, Math.ceil(windowMs / 2), Math.ceil((windowMs + graceMs) / 4)));
}

/**
 * A pipeline's callback is not in the registry, and an extension may have lost a function since a query was stored.
 * The query then fails with that error when it starts, and not the reading of the catalog.
 */
function ifBound<Result>(bind: () => Result): Result | undefined {
  try {
    return bind();
  } catch {
    return undefined;
  }
}

function accumulatorOf(
  call: CallExpr,
  { input, grouping }: NodeOfKind<"aggregate">,
  context: FunctionContext,
): AccumulatorLayout {
  const body = ifBound(() => aggregateBody(call, context));
  if (!body) return "fold";
  if (input.isTable) return body.fold?.remove ? "fold" : body.ofDistinct ? "distinct" : "rows";
  if (body.appendOnlyFold || body.fold) return body.appendOnlyFold ? "appendOnlyFold" : "fold";
  // Sessions merge, and a value that both have seen would count twice.
  return body.distinctFold && grouping?.kind !== "session" ? "distinctFold" : "distinct";
}

function aggregateLayout(node: NodeOfKind<"aggregate">, options: LayoutOptions): Partial<NodeLayout> {
  const { grouping, calls, emit, input, dependsOnOrder } = node;
  const accumulators = calls.map(({ call }) => accumulatorOf(call, node, options));
  const overlaps = grouping?.kind === "time" ? grouping.sizeMs / grouping.advanceMs : 1;
  const canMerge = !dependsOnOrder && !input.isTable && !accumulators.some((layout) => layout.startsWith("distinct"));
  // ksqlDB adds up each window by itself, so the last digits of its sums of doubles may differ from those of panes.
  const isWorthIt = overlaps >= LEAST_OVERLAPS_FOR_PANES && emit !== "changes" && !hasQuirks(options.settings);
  return { accumulators, ...(canMerge && isWorthIt && Number.isInteger(overlaps) && { hasPanes: true }) };
}

function hasSeveralWriters({ input, keepsPartition }: NodeOfKind<"exchange">): boolean {
  const isWide = (node: PlanNode): boolean => (node.kind === "scan" || node.kind === "exchange") && node.partitions > 1;
  return !keepsPartition && localNodes(input).some(isWide);
}

/** `meetsOthers`: its rows and those of another input come together in the same task. */
function orderOf(
  node: NodeOfKind<"exchange">,
  needs: Needs,
  meetsOthers: boolean,
  options: LayoutOptions,
): Partial<NodeLayout> {
  if (!options.ordersExchanges || !needs.inOrder) return {};
  const isMixed = (read: PlanNode): boolean =>
    read.kind === "scan" && options.mixedTopics?.includes(read.layout.topic) === true;
  const ordersByTime = !node.isTable && localNodes(node.input).some(isMixed);
  return { isOrdered: ordersByTime || meetsOthers || hasSeveralWriters(node), ordersByTime };
}

function layoutOf(node: NumberedNode, needs: Needs, meetsOthers: boolean, options: LayoutOptions): NodeLayout {
  const slots = Object.entries(traitsOf(node).stores);
  return {
    stores: Object.fromEntries(slots.map(([name, slot]) => [name, slot * STORES_PER_SLOT + node.id])),
    reads: inputNeeds(node, needs),
    expiresAfterMs: settlesAfterMs(node),
    ...(node.kind === "aggregate" && aggregateLayout(node, options)),
    ...(node.kind === "foreignJoin" && node.condition && { marksUnmatched: true }),
    ...(node.kind === "streamJoin" && { segmentMs: segmentMsOf(node.within) }),
    ...(node.kind === "exchange" && orderOf(node, needs, meetsOthers, options)),
  };
}

function callsIn(expr: Expr): CallExpr[] {
  return [...(expr.kind === "call" ? [expr] : []), ...operandsOf(expr).flatMap(callsIn)];
}

function overloadsOf(root: PlanNode, context: FunctionContext): LaidOut["overloads"] {
  const calls = nodesOf(root).flatMap((node) => traitsOf(node).exprs(node).flatMap(callsIn));
  return Object.fromEntries(
    calls.flatMap((call) => {
      const declared = context.functions.get(call.name);
      const planned = declared && ifBound(() => plannedCall(call, declared.kind, context));
      return planned ? [[callKey(call), overloadText(planned.overload)]] : [];
    }),
  );
}

/** Works from the consumer back to the inputs, so that nothing is kept that nothing reads. */
export function layOut(root: PlanNode, options: LayoutOptions, everyVersion = false): LaidOut {
  const layouts: Record<number, NodeLayout> = {};
  const visit = (node: PlanNode, needs: Needs, meetsOthers: boolean): void => {
    if (isNumbered(node)) layouts[node.id] = layoutOf(node, needs, meetsOthers, options);
    const reads = inputNeeds(node, needs);
    for (const [index, input] of inputsOf(node).entries()) {
      const meets = looksUp(node) ? meetsOthers && index === 0 : meetsOthers || reads.length > 1;
      visit(input, reads[index], meets && node.kind !== "exchange");
    }
  };
  visit(root, { ...needsAll(root), everyVersion }, false);
  return { root, layouts, overloads: overloadsOf(root, options) };
}
