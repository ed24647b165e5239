/** Plans window functions. Each window is one node, which appends a column for each of its calls. */
import { columnExpr, type Expr } from "../../plan/expr.ts";
import { defaultAllowanceMs, type NodeOfKind, type PlanNode, type SortKey, shapeOf } from "../../plan/nodes.ts";
import { hasUniqueKey } from "../../plan/traits.ts";
import type { WindowCall } from "../../plan/window-calls.ts";
import type { Expression } from "../../sql/ast-expression.ts";
import type { Select } from "../../sql/ast-query.ts";
import { BIGINT, type Field } from "../../types/sql-type.ts";
import type { Scope } from "../expressions/scope.ts";
import { isEventTime, windowBoundOf } from "./column-origin.ts";
import type { QueryContext } from "./context.ts";
import { place } from "./placement.ts";
import {
  columnExprs,
  groupedBy,
  isAmong,
  isKeyedBy,
  type KeyPart,
  keyPart,
  project,
  type Relation,
  rekey,
  withBefore,
} from "./relation.ts";
import { oversIn, typeOver, type Window } from "./window-calls.ts";

type Ordering = Readonly<{ by: SortKey[]; calls: WindowCall[] }>;

function resultField(call: WindowCall): Field {
  if (call.kind === "rank") return { name: call.ranking, type: BIGINT };
  if (call.kind === "aggregate") return { name: call.call.name, type: call.call.type };
  return { name: `${call.kind.toUpperCase()}_VALUE`, type: call.value.type };
}

/** `relation` with further columns that have no name in SQL, as `node` gives them. */
function widened(relation: Relation, node: PlanNode): Relation {
  const added = node.columns.slice(relation.columns.length);
  return {
    ...relation,
    node,
    columns: [...relation.columns, ...added.map((field) => ({ ...field, role: "hidden" as const }))],
  };
}

/** Computes ORDER BY values and arguments once for each row, since the operator reads them again and again. */
function withOperands(
  relation: Relation,
  { orderBy }: Window,
  given: readonly WindowCall[],
): Ordering & { input: Relation } {
  const items = columnExprs(relation).map((expr, index) => ({ name: relation.node.columns[index].name, expr }));
  const indexOf = (expr: Expr): number =>
    expr.kind === "column" ? expr.index : items.push({ name: `OPERAND_${items.length}`, expr }) - 1;
  const operand = (expr: Expr): Expr => (expr.kind === "literal" ? expr : columnExpr(indexOf(expr), expr.type));
  const by = orderBy.map(({ expr, ...direction }) => ({ column: indexOf(expr), ...direction }));
  const calls = given.map((call): WindowCall => {
    if (call.kind === "rank") return call;
    if (call.kind !== "aggregate") return { ...call, value: operand(call.value) };
    return {
      ...call,
      call: { ...call.call, args: call.call.args.map(operand) },
      filter: call.filter && operand(call.filter),
    };
  });
  const input = items.length > relation.columns.length ? widened(relation, project(relation.node, items)) : relation;
  return { input, by, calls };
}

/** The distinct PARTITION BY values. One that is a part of the key can be selected as that part can. */
function partitionKey({ key }: Relation, { partitionBy }: Window): KeyPart[] {
  const exprs = partitionBy.map(({ expr }) => expr);
  return partitionBy
    .filter(({ expr }, index) => !isAmong(expr, exprs.slice(0, index)))
    .map(({ label, expr }) => key.find(({ equal }) => isAmong(expr, equal.slice(0, 1))) ?? keyPart(label, expr));
}

/** Brings each partition's rows together, under the partition's key and then, if `keepsIdentity`, their own. */
function partitioned(relation: Relation, parts: KeyPart[], keepsIdentity: boolean, context: QueryContext): Relation {
  const keyed = groupedBy(relation, parts, keepsIdentity, context);
  const node: NodeOfKind<"rekey"> = {
    ...(keyed.node as NodeOfKind<"rekey">),
    partitionColumns: parts.length,
    ...(keepsIdentity && { keepsIdentity, keyTypes: [...keyed.node.keyTypes, ...relation.node.keyTypes] }),
  };
  const partitions = parts.length === 0 ? 1 : relation.partitions;
  return place({ ...keyed, node }, { partitions, hash: keyed.hash ?? "internal" }, context);
}

/** A stream stays one, and keeps its key. */
function overStream(relation: Relation, parts: KeyPart[], ordering: Ordering, context: QueryContext): Relation {
  const input = partitioned(relation, parts, false, context);
  const result = widened(input, {
    ...shapeOf(input.node),
    kind: "streamOver",
    id: context.nextId(),
    input: input.node,
    ...ordering,
    graceMs: context.orderGraceMs ?? defaultAllowanceMs(Number.POSITIVE_INFINITY),
    partitionColumns: undefined,
    columns: [...input.node.columns, ...ordering.calls.map(resultField)],
  });
  const key = relation.key.map(({ equal }) => equal[0]);
  return isKeyedBy(result, key) ? result : rekey(result, relation.key, false, context);
}

function settling(node: PlanNode, parts: readonly KeyPart[]): NodeOfKind<"over">["settles"] {
  return parts.flatMap(({ equal }, part) => {
    const bound = windowBoundOf(node, equal[0]);
    return bound ? [{ part, afterMs: (bound.isStart ? bound.sizeMs : 0) + bound.settlesAfterMs }] : [];
  })[0];
}

/** The result's key is the partition's, and then what else tells its rows apart. */
function overTable(relation: Relation, parts: KeyPart[], ordering: Ordering, context: QueryContext): Relation {
  const { node: source } = relation;
  const numbersRows = !source.isTable && (context.mode !== "pull" || !hasUniqueKey(source));
  const [first] = ordering.by;
  const isLatestFirst = numbersRows && first?.descending && isEventTime(source, columnExprs(relation)[first.column]);
  const input = partitioned(relation, parts, !numbersRows, context);
  const own = relation.key.flatMap((part, index) => (parts.includes(part) ? [] : [index]));
  const bounds = source.window ? [0, ...(source.window.type === "SESSION" ? [1] : [])] : [];
  const identity = numbersRows
    ? { keyFrom: [1], key: [keyPart("each event's number")], types: [BIGINT] }
    : {
        keyFrom: [...own, ...bounds.map((bound) => source.keyTypes.length + bound)],
        key: own.map((index) => relation.key[index]),
        types: own.map((index) => source.keyTypes[index]),
      };
  const result = widened(input, {
    kind: "over",
    id: context.nextId(),
    input: input.node,
    ...ordering,
    ...(numbersRows && { numbersRows }),
    ...(isLatestFirst && { isLatestFirst }),
    keyFrom: identity.keyFrom,
    settles: settling(source, parts),
    isTable: context.mode !== "pull",
    keyTypes: [...input.node.keyTypes.slice(0, parts.length), ...identity.types],
    window: input.node.window,
    columns: [...input.node.columns, ...ordering.calls.map(resultField)],
  });
  const hash = identity.key.length === 0 ? input.hash : undefined;
  return { ...result, key: [...parts, ...identity.key], hash, hasBefore: true };
}

/** Appends the calls' columns. With `isTable`, a stream gives a table even if it is in event-time order. */
export function over(
  relation: Relation,
  window: Window,
  calls: readonly WindowCall[],
  context: QueryContext,
  isTable = false,
): Relation {
  const { input, ...ordering } = withOperands(withBefore(relation, context), window, calls);
  const [first] = window.orderBy;
  const isInTimeOrder = first && !first.descending && isEventTime(relation.node, first.expr);
  const looksAhead = calls.some((call) => call.kind !== "rank" && (call.frame.end ?? 1) > 0);
  const plan = isInTimeOrder && !looksAhead && !isTable && context.mode !== "pull" ? overStream : overTable;
  return plan(input, partitionKey(input, window), ordering, context);
}

/** Plans the calls with OVER in `roots`. The scope that it gives knows their results. */
export function planOvers(
  select: Select,
  roots: readonly Expression[],
  input: Readonly<{ relation: Relation; scope: Scope }>,
  context: QueryContext,
): Readonly<{ relation: Relation; scope: Scope }> {
  const typed = roots.flatMap(oversIn).map((node) => ({ node, ...typeOver(node, select, input.scope) }));
  const textOf = (part: Window | WindowCall): string =>
    JSON.stringify(part, (name, value) => (name === "label" ? undefined : value));
  const isRanking = (group: typeof typed): number => Number(group.every(({ calls }) => calls[0].kind === "rank"));
  // A ranking comes last, where a limit on it takes no row from another window.
  const groups = [...new Set(typed.map(({ window }) => textOf(window)))]
    .map((text) => typed.filter(({ window }) => textOf(window) === text))
    .sort((left, right) => isRanking(left) - isRanking(right));
  const results = new Map<Expression, Expr>();
  let { relation } = input;
  for (const group of groups) {
    const calls = new Map(group.flatMap((each) => each.calls).map((call) => [textOf(call), call]));
    relation = over(relation, group[0].window, [...calls.values()], context);
    const [texts, columns] = [[...calls.keys()], columnExprs(relation).slice(-calls.size)];
    for (const { node, result, calls: own } of group)
      results.set(node, result(own.map((call) => columns[texts.indexOf(textOf(call))])));
  }
  return { relation, scope: { ...input.scope, replace: (node) => results.get(node) ?? input.scope.replace?.(node) } };
}
