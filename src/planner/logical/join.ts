/** The joins that ksqlDB has. They keep its plans, and its rules for the key of the result. */
import { allOf, columnExpr, type Expr } from "../../plan/expr.ts";
import { subscriptionColumns, versionedColumns } from "../../plan/foreign-key.ts";
import { defaultAllowanceMs, type JoinWindow, type PlanNode, type Shape, shapeOf } from "../../plan/nodes.ts";
import type { Join } from "../../sql/ast-query.ts";
import { refuse } from "../../sql/sql-error.ts";
import { hasQuirks } from "../../types/quirks.ts";
import { DAY_MS } from "../../types/time.ts";
import type { QueryContext } from "./context.ts";
import { type Equality, equalityExpr, type JoinCondition, joinCondition } from "./join-condition.ts";
import { ColumnNamer } from "./names.ts";
import { place, placementOf } from "./placement.ts";
import {
  type Column,
  isAmong,
  isConstant,
  isKeyedBy,
  type KeyPart,
  keyPart,
  type Relation,
  rekey,
} from "./relation.ts";

export type Sides = Readonly<{ left: Relation; right: Relation; join: Omit<Join, "relation">; context: QueryContext }>;

function joinWindow({ within }: Sides["join"], { settings }: QueryContext): JoinWindow | undefined {
  if (!within) return undefined;
  const { beforeMs, afterMs, graceMs } = within;
  const allowanceMs = hasQuirks(settings) ? 0 : defaultAllowanceMs(Math.max(beforeMs, afterMs));
  return {
    beforeMs,
    afterMs,
    graceMs: graceMs ?? Math.max(allowanceMs, DAY_MS - beforeMs - afterMs),
    isEager: graceMs === undefined,
  };
}

function checkKinds({ left, right, join }: Sides): void {
  const [first, second] = [left.sources.join(" JOIN "), right.sources[0]];
  if (left.node.isTable && !right.node.isTable) {
    refuse(
      join,
      `Table ${first} cannot be joined to stream ${second}`,
      "Put the stream first: FROM stream JOIN table.",
    );
  }
  if (!right.node.isTable && !join.within) {
    refuse(
      join,
      "A join of two streams needs a WITHIN clause",
      `For example: JOIN ${second} WITHIN 1 HOUR GRACE PERIOD 1 MINUTE ON …`,
    );
  }
  if (join.graceMs !== undefined && (left.node.isTable || !right.node.isTable))
    refuse(join, "GRACE PERIOD with no WITHIN applies only to a join of a stream with a table");
  if (right.node.isTable && join.within) refuse(join.within, "WITHIN applies only to a join of two streams");
  if (!left.node.isTable && right.node.isTable && (join.type === "RIGHT" || join.type === "FULL")) {
    refuse(
      join,
      `A stream cannot be ${join.type} joined to a table`,
      "Only the stream's events give results: use JOIN or LEFT JOIN.",
    );
  }
  const [leftWindow, rightWindow] = [left.node.window?.type, right.node.window?.type];
  if (!leftWindow !== !rightWindow || (leftWindow === "SESSION") !== (rightWindow === "SESSION")) {
    const described = (type?: string): string => (type ? `has ${type} windows` : "is not windowed");
    refuse(
      join,
      `The two sides' windows never match: ${first} ${described(leftWindow)} and ${second} ${described(rightWindow)}`,
    );
  }
}

/** The equalities on the right table's primary key, in its order; the rest become further conditions. */
function onPrimaryKey({ right, join }: Sides, { equalities, others }: JoinCondition): JoinCondition {
  const onKey = right.key.map((part) => equalities.find((equality) => isAmong(equality.right, part.equal)));
  if (onKey.length === 0 || !onKey.every((equality) => equality !== undefined)) {
    const key = right.key.map(({ label }) => label).join(" and ");
    return refuse(
      join.on,
      `A join with table ${right.sources[0]} must be on its whole primary key`,
      key && `That key is ${key}.`,
    );
  }
  return {
    equalities: onKey,
    others: [...others, ...equalities.filter((found) => !onKey.includes(found)).map(equalityExpr)],
  };
}

function keyedBy(side: Relation, exprs: readonly Expr[], { join, context }: Sides): Relation {
  const isKeyed = isKeyedBy(side, exprs);
  if (isKeyed && side.node.isTable) return side;
  if (!isKeyed && side.node.window && context.mode !== "pull") {
    refuse(join.on, `${side.sources[0]} is windowed, so it can be joined only on its key`);
  }
  const key = exprs.map((expr) => keyPart("", expr));
  return rekey(side, key, context.mode !== "pull", context);
}

/** Brings equal keys of the two sides into the same partition, moving the left side where that is enough. */
export function together(left: Relation, right: Relation, context: QueryContext): [Relation, Relation] {
  const placement = placementOf([left, right].find(isConstant) ?? (right.hash ? right : left));
  return [place(left, placement, context), place(right, placement, context)];
}

function joinedColumns({ left, right }: Sides): Column[] {
  return [...left.columns, ...right.columns].map((column) =>
    column.role === "joinKey" ? { ...column, role: "hidden" } : column,
  );
}

function joinedShape(keyed: PlanNode, columns: readonly Column[]): Shape {
  return { ...shapeOf(keyed), columns: columns.map(({ name, type }) => ({ name, type })) };
}

/** The result's key is whichever joined column the user selects. If no column is sure to hold it, it gets one. */
function joinKey(sides: Sides, equalities: readonly Equality[]): { key: KeyPart[]; columns: Column[] } {
  const { left, right, join } = sides;
  const columns = joinedColumns(sides);
  const namer = new ColumnNamer({ columns, sources: [] });
  const isReused = isKeyedBy(
    left,
    equalities.map((equality) => equality.left),
  );
  const isNamed = (expr: Expr): boolean => expr.kind === "column" && columns[expr.index].role !== "hidden";
  const key = equalities.map((equality, index): KeyPart => {
    const earlier = isReused && left.sources.length > 1 ? left.key[index] : keyPart("");
    const sides = [equality.left, equality.joinedRight];
    const selectable = join.type === "FULL" ? [] : [...earlier.selectable, ...sides].filter(isNamed);
    const own = columnExpr(left.columns.length + right.columns.length + index, equality.left.type);
    const isMadeUp = selectable.length === 0;
    const name = isMadeUp ? namer.numbered("ROWKEY") : "JOIN_KEY";
    columns.push({ name, type: own.type, role: isMadeUp ? "joinKey" : "hidden" });
    const label = isMadeUp
      ? name
      : equality.labels.filter((_, side) => isNamed(sides[side])).join(" or ") || earlier.label;
    return { label, selectable: isMadeUp ? [own] : selectable, equal: [own, ...earlier.equal, ...sides] };
  });
  return { key, columns };
}

export function keyJoin(sides: Sides, { equalities, others }: JoinCondition): Relation {
  const { join, context } = sides;
  const [left, right] = together(
    keyedBy(
      sides.left,
      equalities.map((equality) => equality.left),
      sides,
    ),
    keyedBy(
      sides.right,
      equalities.map((equality) => equality.right),
      sides,
    ),
    context,
  );
  const { key, columns } = joinKey(sides, equalities);
  const [within, condition] = [joinWindow(join, context), allOf(others)];
  const common = { ...joinedShape(left.node, columns), left: left.node, right: right.node, type: join.type, condition };
  if (left.node.isTable && condition && join.type === "FULL") {
    refuse(join.on, "A FULL join of tables can have no further condition: one key would then need two rows");
  }
  const node = ((): PlanNode => {
    if (context.mode === "pull") return { ...common, kind: "boundedJoin", id: context.nextId(), within };
    if (within) return { ...common, kind: "streamJoin", id: context.nextId(), within };
    if (left.node.isTable) return { ...common, kind: "tableJoin", id: context.nextId() };
    return { ...common, kind: "lookupJoin", id: context.nextId(), graceMs: join.graceMs };
  })();
  const sources = [...left.sources, ...right.sources];
  return { node, columns, sources, key, partitions: left.partitions, hash: left.hash ?? right.hash, hasBefore: true };
}

/** Left rows travel to their foreign key's partition, and the results travel back to their own key's. */
export function foreignKeyJoin(sides: Sides, { equalities, others }: JoinCondition): Relation {
  const { left, join, context } = sides;
  if (join.type === "RIGHT" || join.type === "FULL") {
    refuse(
      join,
      `A ${join.type} join of tables must be on both primary keys`,
      "A foreign key allows JOIN and LEFT JOIN.",
    );
  }
  if (left.node.window) refuse(join, "Windowed tables cannot be joined on a foreign key");
  const foreignKey = equalities.map((equality) => equality.left);
  const keyTypes = foreignKey.map(({ type }) => type);
  const subscribe: PlanNode = {
    ...shapeOf(left.node),
    keyTypes,
    columns: subscriptionColumns(left.node),
    kind: "subscribe",
    id: context.nextId(),
    input: left.node,
    foreignKey,
  };
  const subscribed = { ...left, node: subscribe, key: foreignKey.map((expr) => keyPart("", expr)), hash: undefined };
  const [moved, right] = together(subscribed, sides.right, context);
  const columns = joinedColumns(sides);
  const shape = joinedShape(left.node, columns);
  const node: PlanNode = {
    ...shape,
    columns: versionedColumns(shape.columns),
    kind: "foreignJoin",
    id: context.nextId(),
    left: moved.node,
    right: right.node,
    type: join.type,
    condition: allOf(others),
  };
  const sources = [...left.sources, ...right.sources];
  const joined = { node, columns, sources, key: left.key, partitions: right.partitions, hasBefore: true };
  const back = place(joined, placementOf(left), context);
  return { ...back, node: { ...shape, kind: "latestVersion", id: context.nextId(), input: back.node } };
}

export function planJoin(left: Relation, right: Relation, join: Join, context: QueryContext): Relation {
  const sides = { left, right, join, context };
  if (left.sources.includes(right.sources[0])) {
    refuse(join.relation, `${right.sources[0]} appears twice in FROM`, "Give each its own alias.");
  }
  const written = joinCondition(left, right, join, context);
  if (context.mode === "pull") return keyJoin(sides, written);
  checkKinds(sides);
  if (!right.node.isTable) return keyJoin(sides, written);
  const condition = onPrimaryKey(sides, written);
  if (!left.node.isTable) return keyJoin(sides, condition);
  const leftExprs = condition.equalities.map((equality) => equality.left);
  const isOnLeftKey =
    left.key.length === leftExprs.length &&
    left.key.every(({ equal }) => leftExprs.some((expr) => isAmong(expr, equal)));
  if (!isOnLeftKey && left.sources.length > 1)
    refuse(join, "A foreign-key join must be the first join of a query", "Put the joins before it into a subquery.");
  if (!isOnLeftKey) return foreignKeyJoin(sides, condition);
  // After an outer join, the column that stands for the key may be NULL, and then nothing matches it.
  const rechecked = left.sources.length > 1 && join.type !== "FULL" ? condition.equalities.map(equalityExpr) : [];
  return keyJoin(sides, { ...condition, others: [...condition.others, ...rechecked] });
}
