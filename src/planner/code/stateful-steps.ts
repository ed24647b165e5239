/** The steps of a pipeline that keep state, planned as their SQL counterparts are. */
import type { StepOf, Windows } from "../../extensions/steps.ts";
import { WINDOW_COLUMNS } from "../../plan/catalog.ts";
import type { CallExpr } from "../../plan/expr.ts";
import { type PlanNode, shapeOf } from "../../plan/nodes.ts";
import type { Expression } from "../../sql/ast-expression.ts";
import type { Join, JoinType, WindowClause } from "../../sql/ast-query.ts";
import type { Span } from "../../sql/sql-error.ts";
import { BIGINT, sameType, structOf, typeText } from "../../types/sql-type.ts";
import { group } from "../logical/aggregate.ts";
import type { QueryContext } from "../logical/context.ts";
import { planJoin } from "../logical/join.ts";
import { place, placementOf } from "../logical/placement.ts";
import { project } from "../logical/relation.ts";
import {
  columnItems,
  fail,
  fieldItems,
  fieldsOfItems,
  flattened,
  type Item,
  keyedByFirst,
  type Rows,
  splitBy,
  structExpr,
  withNode,
} from "./rows.ts";

/** `span` is the statement's, since a pipeline has no text to point into. */
export type CodeContext = QueryContext & Readonly<{ span: Span }>;

function duration(name: string, ms: number, least: number): number {
  return Number.isSafeInteger(ms) && ms >= least ? ms : fail(`${name} must be a whole number of at least ${least}`);
}

function windowClause(windows: Windows, span: Span): WindowClause {
  const common = { span, graceMs: windows.graceMs === undefined ? undefined : duration("graceMs", windows.graceMs, 0) };
  if ("gapMs" in windows) return { ...common, kind: "SESSION", gapMs: duration("gapMs", windows.gapMs, 1) };
  const sizeMs = duration("sizeMs", windows.sizeMs, 1);
  if (windows.advanceMs === undefined) return { ...common, kind: "TUMBLING", sizeMs };
  return { ...common, kind: "HOPPING", sizeMs, advanceMs: duration("advanceMs", windows.advanceMs, 1) };
}

export function groupRows(step: StepOf<"count" | "aggregate">, rows: Rows, name: string, context: CodeContext): Rows {
  const { key, value } = splitBy(rows, step.by);
  const window = step.windows && windowClause(step.windows, context.span);
  const { isTable } = rows.relation.node;
  if (window && isTable) fail("Windows apply to a stream, not a table");
  if (step.kind === "aggregate" && isTable && !step.code.remove) fail("To aggregate a table, give remove()");
  if (step.kind === "aggregate" && window?.kind === "SESSION" && !step.code.merge)
    fail("To aggregate sessions, give merge()");
  const call: CallExpr =
    step.kind === "count"
      ? { kind: "call", name: "COUNT", args: [], type: BIGINT }
      : { kind: "call", name, args: [structExpr(value), structExpr(key)], type: structOf(step.output) };
  const keys = key.map((item) => ({ label: item.name, expr: item.expr }));
  const isFinal = step.windows?.emit === "final";
  const grouped = group(rows.relation, { keys, calls: [{ call }], window, isFinal, keepsEmptyGroups: false }, context);
  return {
    ...keyedByFirst(grouped, key),
    bounds: window ? columnItems(WINDOW_COLUMNS, key.length + 1) : [],
    value:
      step.kind === "count"
        ? columnItems([{ name: step.name, type: BIGINT }], key.length)
        : fieldItems(key.length, structOf(step.output)),
  };
}

function checkJoinable({ type }: StepOf<"join">, left: Rows, right: Rows): void {
  if (!["inner", "left", "full"].includes(type)) fail("A join's type is inner, left or full");
  if (left.bounds.length + right.bounds.length > 0) fail("A windowed key cannot be joined", "Use selectKey() first.");
  const isAlike =
    left.key.length === right.key.length &&
    left.key.every(({ expr }, at) => sameType(expr.type, right.key[at].expr.type));
  if (left.key.length === 0 || !isAlike) {
    const [first, second] = [left, right].map(({ key }) => key.map(({ expr }) => typeText(expr.type)).join(", "));
    fail(`A join needs keys of the same types, and these are (${first}) and (${second})`, "Use selectKey() first.");
  }
  const clash = right.value.find(({ name }) => [...left.key, ...left.value].some((item) => item.name === name));
  if (clash) fail(`Both sides of a join have a column ${clash.name}`, "Rename one with map().");
}

export function joinRows(step: StepOf<"join">, left: Rows, right: Rows, context: CodeContext): Rows {
  checkJoinable(step, left, right);
  const { span } = context;
  const side = (source: string, { name }: Item): Expression => ({ kind: "column", source, name, span });
  const operands = left.key.map(
    (item, at): Expression => ({
      kind: "comparison",
      operator: "=",
      left: side("left", item),
      right: side("right", right.key[at]),
      span,
    }),
  );
  const { within } = step;
  for (const [name, ms] of within ? Object.entries({ withinMs: within.beforeMs, graceMs: within.graceMs }) : [])
    duration(name, ms, 0);
  const join: Join = {
    type: step.type.toUpperCase() as JoinType,
    relation: { kind: "source", name: { name: "right", span }, span },
    within: within && { ...within, span },
    on: { kind: "logical", operator: "AND", operands, span },
    span,
  };
  const relation = planJoin(flattened(left, "left"), flattened(right, "right"), join, context);
  const rightStart = left.key.length + left.value.length + right.key.length;
  return {
    relation,
    key: left.key.map(({ name }, at) => ({ name, expr: relation.key[at].equal[0] })),
    bounds: [],
    value: [
      ...columnItems(fieldsOfItems(left.value), left.key.length),
      ...columnItems(fieldsOfItems(right.value), rightStart),
    ],
  };
}

export function processRows(step: StepOf<"process">, rows: Rows, position: number, context: CodeContext): Rows {
  const { relation, key, value, origin = [] } = rows;
  if (rows.bounds.length > 0) fail("A windowed key cannot be processed", "Use selectKey() first.");
  const packed = withNode(relation, project(relation.node, [{ name: "VALUE", expr: structExpr(value) }, ...origin]));
  const input = step.hasTimers || step.stores.length > 0 ? place(packed, placementOf(packed), context) : packed;
  const output = structOf(step.output);
  const node: PlanNode = {
    ...shapeOf(input.node),
    kind: "process",
    id: context.nextId(),
    input: input.node,
    step: position,
    columns: [...fieldsOfItems(key), { name: "OUTPUT", type: output }],
  };
  return { ...keyedByFirst(withNode(input, node), key), bounds: [], value: fieldItems(key.length, output) };
}
