/** Joins two relations of any kinds on any conditions, by the operator that suits them. */
import { allOf, columnsRead, type Expr, shifted, withColumnsAt } from "../../plan/expr.ts";
import type { JoinKind, NodeOfKind, PlanNode } from "../../plan/nodes.ts";
import type { Join, JoinType } from "../../sql/ast-query.ts";
import { refuse } from "../../sql/sql-error.ts";
import { BOOLEAN, containsType } from "../../types/sql-type.ts";
import { exprText } from "../expressions/expr-text.ts";
import { isVolatile } from "../expressions/volatility.ts";
import { isEventTime } from "./column-origin.ts";
import type { QueryContext } from "./context.ts";
import { timeBounds } from "./interval-join.ts";
import { foreignKeyJoin, keyJoin, type Sides, together } from "./join.ts";
import { type Equality, equalityExpr, type JoinCondition } from "./join-condition.ts";
import { byJoinKey, eventKey, expiryOf, identityParts, joinedKey } from "./join-keys.ts";
import { type Column, filter, identified, isAmong, isConstant, type Relation, rekey, renamedKey } from "./relation.ts";

/** `conditions` and `asOf` are over the left row and then the right. "NOW" asks for a lookup at no stated time. */
export type Pairing = Pick<Join, "span" | "within" | "graceMs"> &
  Readonly<{ type: JoinKind; conditions: readonly Expr[]; asOf?: Expr | "NOW" }>;

type Pair = Readonly<{ left: Relation; right: Relation; pairing: Pairing; context: QueryContext }>;

const MIRRORED = { INNER: "INNER", LEFT: "RIGHT", RIGHT: "LEFT", FULL: "FULL" } as const;

/** Undefined for an expression that reads both sides, or neither. */
function sideOf(expr: Expr, rightAt: number): 0 | 1 | undefined {
  const read = [...columnsRead([expr])];
  if (read.length === 0) return undefined;
  return read.every((index) => index < rightAt) ? 0 : read.every((index) => index >= rightAt) ? 1 : undefined;
}

const equatesMaps = (expr: Expr): boolean =>
  expr.kind === "comparison" && expr.operator === "=" && containsType(expr.left.type, ({ kind }) => kind === "MAP");

export function splitConditions(left: Relation, right: Relation, conditions: readonly Expr[]): JoinCondition {
  const rightAt = left.columns.length;
  const names = [...left.columns, ...right.columns].map(({ source, name }) => (source ? `${source}.${name}` : name));
  const [equalities, others]: [Equality[], Expr[]] = [[], []];
  for (const expr of conditions) {
    const isEquality = expr.kind === "comparison" && expr.operator === "=";
    const operands = isEquality && !equatesMaps(expr) ? [expr.left, expr.right] : [];
    const [own, joinedRight] = [0, 1].map((side) => operands.find((operand) => sideOf(operand, rightAt) === side));
    if (!own || !joinedRight) others.push(expr);
    else if (!equalities.some((known) => isAmong(own, [known.left]) && isAmong(joinedRight, [known.joinedRight]))) {
      const labels: Equality["labels"] = [exprText(own, names), exprText(joinedRight, names)];
      equalities.push({ left: own, right: shifted(joinedRight, -rightAt), joinedRight, labels });
    }
  }
  return { equalities, others };
}

/** The equalities on the whole key of one side, in its order, and the rest as conditions. Undefined if they miss a part. */
export function onKeyOf(table: Relation, side: "left" | "right", condition: JoinCondition): JoinCondition | undefined {
  const { equalities, others } = condition;
  const onKey = table.key.map(({ selectable }) => equalities.find((equality) => isAmong(equality[side], selectable)));
  if (table.node.window || !onKey.every((equality) => equality !== undefined)) return undefined;
  return {
    equalities: onKey,
    others: [...others, ...equalities.filter((each) => !onKey.includes(each)).map(equalityExpr)],
  };
}

function swapped({ left, right, pairing, context }: Pair): Pair {
  const [before, after] = [left.columns.length, right.columns.length];
  const move = (expr: Expr): Expr => withColumnsAt(expr, (index) => (index < before ? index + after : index - before));
  const type = MIRRORED[pairing.type as JoinType];
  return { left: right, right: left, pairing: { ...pairing, type, conditions: pairing.conditions.map(move) }, context };
}

/** Tests a condition on one side before the join, unless a row that fails it must still come out padded. */
function prefiltered(pair: Pair, sides: readonly (0 | 1)[] = [0, 1]): Pair {
  const { left, right, pairing, context } = pair;
  const { type, conditions } = pairing;
  const rightAt = left.columns.length;
  const mayFilter = [type === "INNER" || type === "RIGHT", type !== "RIGHT" && type !== "FULL"];
  const early = ([0, 1] as const).map((side) =>
    conditions.filter((each) => sides.includes(side) && mayFilter[side] && sideOf(each, rightAt) === side),
  );
  const [onLeft, onRight] = [allOf(early[0]), allOf(early[1])];
  return {
    left: onLeft ? filter(left, onLeft, context) : left,
    right: onRight ? filter(right, shifted(onRight, -rightAt), context) : right,
    pairing: { ...pairing, conditions: conditions.filter((each) => !early.flat().includes(each)) },
    context,
  };
}

function asSides({ left, right, pairing, context }: Pair, within = pairing.within): Sides {
  const { span, graceMs } = pairing;
  const on = { kind: "boolean", value: true, span } as const;
  return { left, right, context, join: { type: pairing.type as JoinType, on, span, within, graceMs } };
}

/** One of ksqlDB's joins of a stream, without the column that it may make up for the key. */
function eventJoin(sides: Sides, condition: JoinCondition): Relation {
  // ksqlDB's joins also compare windows. These compare only what the conditions say.
  const [left, right] = [sides.left, sides.right].map((side) =>
    side.node.window && !side.node.isTable ? rekey(side, [], false, sides.context) : side,
  );
  const joined = keyJoin({ ...sides, left, right }, condition);
  const columns = joined.columns.map(
    (column): Column => (column.role === "joinKey" ? { ...column, role: "hidden" } : column),
  );
  return { ...joined, columns, key: eventKey(sides.join.type, condition.equalities) };
}

/** A topic's own hash leaves the events with a NULL key wherever they were written. Ours brings them together. */
const placedInternally = (side: Relation): Relation => (side.hash === "internal" ? side : { ...side, hash: undefined });

/** What the nodes that join many rows share, over sides that are placed by the join key. */
function joined(
  [left, right]: readonly Relation[],
  type: JoinKind,
  { equalities, others }: JoinCondition,
  context: QueryContext,
): { node: Omit<NodeOfKind<"tableJoin">, "kind">; rest: Omit<Relation, "node"> } {
  const mark: Column[] = type === "MARK" ? [{ name: "IS_MATCHED", type: BOOLEAN, role: "hidden" }] : [];
  const columns = [...left.columns, ...right.columns, ...mark];
  return {
    node: {
      id: context.nextId(),
      left: left.node,
      right: right.node,
      type,
      condition: allOf(others),
      isTable: false,
      keyTypes: equalities.map((equality) => equality.left.type),
      columns: columns.map(({ name, type }) => ({ name, type })),
    },
    rest: {
      columns,
      sources: [...left.sources, ...right.sources],
      key: eventKey(type, equalities),
      partitions: left.partitions,
      hash: placedInternally(left).hash,
      hasBefore: true,
    },
  };
}

function placed({ left, right, context }: Pair, { equalities }: JoinCondition): [Relation, Relation] {
  const [first, second] = [equalities.map((each) => each.left), equalities.map((each) => each.right)];
  return together(byJoinKey(left, first, context), byJoinKey(right, second, context), context);
}

const conditionOf = ({ left, right, pairing }: Pair): JoinCondition => splitConditions(left, right, pairing.conditions);

function boundedJoin(pair: Pair): Relation {
  const { pairing, context } = pair;
  const condition = conditionOf(pair);
  if (pairing.type !== "MARK") return eventJoin(asSides(pair), condition);
  const { node, rest } = joined(placed(pair, condition), pairing.type, condition, context);
  return { ...rest, node: { ...node, kind: "boundedJoin" } };
}

/** The table is not filtered first, since that would change which version of a row is its first. */
function lookup(given: Pair): Relation {
  const pair = prefiltered(given, [0]);
  const { left, right, pairing, context } = pair;
  const { asOf, type } = pairing;
  if (asOf && asOf !== "NOW" && !isEventTime(left.node, asOf)) {
    const hint = "That is its ROWTIME, or the column that WITH (TIMESTAMP=…) names.";
    refuse(pairing, "FOR SYSTEM_TIME AS OF takes the time of the stream's events", hint);
  }
  const strictness = asOf && asOf !== "NOW" ? ({ isStrict: true } as const) : {};
  const condition = conditionOf(pair);
  const onKey = type !== "MARK" && !left.node.window && right.key.length > 0 && onKeyOf(right, "right", condition);
  if (onKey) {
    const result = eventJoin(asSides(pair), onKey);
    return { ...result, node: { ...result.node, ...strictness } as PlanNode };
  }
  if (pairing.graceMs !== undefined)
    refuse(pairing, "An event can wait for a GRACE PERIOD only in a join on the table's whole primary key");
  const { node, rest } = joined(placed(pair, condition), type, condition, context);
  return { ...rest, node: { ...node, kind: "indexJoin", joinKeyWidth: node.keyTypes.length, ...strictness } };
}

/** Keeps both sides, and revises the result as either changes. */
function regularJoin(pair: Pair): Relation {
  const { pairing, context } = pair;
  const { type } = pairing;
  const condition = conditionOf(pair);
  const joinKeyWidth = condition.equalities.length;
  const hasStream = !pair.left.node.isTable || !pair.right.node.isTable;
  const pairsEvents = type === "INNER" && !pair.left.node.isTable && !pair.right.node.isTable;
  // An inner join of streams drops NULL keys, so it does not matter where they are.
  const inputs =
    hasStream && !pairsEvents ? { left: placedInternally(pair.left), right: placedInternally(pair.right) } : {};
  const sides = placed({ ...pair, ...inputs }, condition);
  if (pairsEvents) {
    const { node, rest } = joined(sides, type, condition, context);
    return { ...rest, hash: sides[0].hash, node: { ...node, kind: "join", joinKeyWidth, identities: [[], []] } };
  }
  if (condition.others.some((each) => isVolatile(each, context.functions)))
    refuse(
      pairing,
      "A join that is revised cannot have a condition whose result changes by itself",
      "Move it to WHERE.",
    );
  const tables = sides.map((side) => (side.node.isTable ? side : identified(side, joinKeyWidth, context)));
  // An identified side has one more column, which moves those after it.
  const added = tables[0].columns.length - pair.left.columns.length;
  const move = (expr: Expr): Expr =>
    withColumnsAt(expr, (index) => (index < pair.left.columns.length ? index : index + added));
  const moved = {
    equalities: condition.equalities.map((each) => ({ ...each, joinedRight: move(each.joinedRight) })),
    others: condition.others.map(move),
  };
  const identities = tables.map((table) => identityParts(table, joinKeyWidth));
  const { node, rest } = joined(tables, type, moved, context);
  const { key, keyTypes } = joinedKey(tables, type, moved.equalities, identities);
  const expiry = expiryOf(pair.left, pair.right, condition.equalities);
  const hash = key.length === joinKeyWidth ? rest.hash : undefined;
  return {
    ...rest,
    key,
    hash,
    node: { ...node, kind: "join", isTable: true, keyTypes, joinKeyWidth, identities, expiry },
  };
}

/** Whether a left row's join key is a part of its own key. It then never moves, so its results need no versions. */
function isOnPartOfKey(pair: Pair, { equalities, others }: JoinCondition): boolean {
  const { left, context } = pair;
  return (
    equalities.length > 0 &&
    equalities.length === conditionOf(pair).equalities.length &&
    equalities.every((each) => left.key.some(({ selectable }) => isAmong(each.left, selectable))) &&
    left.key.every(({ selectable }) => selectable.length > 0) &&
    !others.some((each) => isVolatile(each, context.functions))
  );
}

/** A join to at most one row can keep the key of the other side, if need be at the price of a second shuffle. */
function keepingKey(pair: Pair): Relation | undefined {
  const { left, right, pairing } = pair;
  if ((pairing.type !== "INNER" && pairing.type !== "LEFT") || left.node.window) return undefined;
  const condition = onKeyOf(right, "right", conditionOf(pair));
  if (!condition || isConstant(left) || isConstant(right)) return undefined;
  const isOneToOne = condition.equalities.length === left.key.length && onKeyOf(left, "left", condition);
  if (isOneToOne) return undefined;
  return isOnPartOfKey(pair, condition)
    ? renamedKey(regularJoin(pair), left.key, pair.context)
    : foreignKeyJoin(asSides(pair), condition);
}

/** In a materialized view, an event's join with a table is revised as the table changes, unless it says otherwise. */
export const looksUp = ({ isView, needsEvents }: QueryContext): boolean => !isView || needsEvents === true;

/**
 * The result has the columns of both sides, and maybe hidden ones. A LEFT or MARK join has the left side's first, and a
 * MARK join its mark last. Otherwise find them by their objects, since the sides may have changed places.
 */
export function joinPair(left: Relation, right: Relation, pairing: Pairing, context: QueryContext): Relation {
  const given = { left, right, pairing, context };
  const { type, asOf, within, graceMs, span } = pairing;
  const { equalities, others } = conditionOf(given);
  if (
    equalities.length === 0 &&
    others.some((each) => equatesMaps(each) && sideOf(each, left.columns.length) === undefined)
  )
    refuse(pairing, "A join key cannot be or contain a MAP");
  if (context.mode === "pull") {
    if (asOf && asOf !== "NOW")
      refuse(pairing, "FOR SYSTEM_TIME AS OF is for continuous queries, which keep a table's versions");
    return boundedJoin(prefiltered(given));
  }
  const [isLeftTable, isRightTable] = [left.node.isTable, right.node.isTable];
  if (within && (isLeftTable || isRightTable)) refuse(within, "WITHIN applies only to a join of two streams");
  const mayLookUp = !isLeftTable && isRightTable && type !== "RIGHT" && type !== "FULL";
  if (asOf && !mayLookUp) refuse(pairing, "FOR SYSTEM_TIME AS OF applies to the table in a stream's JOIN or LEFT JOIN");
  if (mayLookUp && (looksUp(context) || asOf || graceMs !== undefined)) return lookup(given);
  const pair = prefiltered(given);
  const bounds = !isLeftTable && !isRightTable && type !== "MARK" && timeBounds(left, right, pairing.conditions);
  if (within || bounds)
    return eventJoin(asSides(pair, within ?? (bounds ? { ...bounds, graceMs, span } : undefined)), conditionOf(pair));
  if (graceMs !== undefined)
    refuse(pairing, "GRACE PERIOD applies to a stream's join with a table, or with a stream over an interval of time");
  const maySwap = type === "INNER" || type === "RIGHT";
  if (isLeftTable && !isRightTable && maySwap && looksUp(context)) return lookup(swapped(given));
  const keepsKey = context.showsKey && isLeftTable && isRightTable && !expiryOf(left, right, equalities);
  return (keepsKey && (keepingKey(pair) ?? (maySwap && keepingKey(swapped(pair))))) || regularJoin(pair);
}
