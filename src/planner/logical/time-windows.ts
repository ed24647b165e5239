/** TUMBLE, HOP, CUMULATE and SESSION in FROM. */
import { columnExpr, columnsRead, type Expr } from "../../plan/expr.ts";
import { type NodeOfKind, nodesOf, type PlanNode, shapeOf } from "../../plan/nodes.ts";
import type { Identifier } from "../../sql/ast-expression.ts";
import type { Relation as FromItem, Select, WindowClause } from "../../sql/ast-query.ts";
import { refuse, type Span } from "../../sql/sql-error.ts";
import { BIGINT, TIMESTAMP, typeText } from "../../types/sql-type.ts";
import { DAY_MS } from "../../types/time.ts";
import { aggregateBody } from "../expressions/aggregate-body.ts";
import { literalExpr } from "../expressions/literal.ts";
import { afterEpoch } from "../expressions/type-time.ts";
import { type Grouping, group, MAX_WINDOWS_PER_RECORD } from "./aggregate.ts";
import { isEventTime, windowBoundOf } from "./column-origin.ts";
import type { QueryContext } from "./context.ts";
import { scopeOf } from "./names.ts";
import {
  type Column,
  columnExprs,
  isAmong,
  keyPart,
  project,
  type Relation,
  renamedKey,
  withBefore,
} from "./relation.ts";

type Windows = NodeOfKind<"windows">;

/** WINDOW_TIME is the window's last millisecond. */
const BOUNDS = ["WINDOW_START", "WINDOW_END", "WINDOW_TIME"].map((name) => ({ name, type: TIMESTAMP }));

export function planWindowed(item: FromItem & { kind: "windowed" }, from: Relation, context: QueryContext): Relation {
  const { window } = item;
  const input = withBefore(from, context);
  const columnOf = ({ name, span }: Identifier): Expr => scopeOf(input, context).column({ kind: "column", name, span });
  const time = columnOf(item.time);
  if (time.type.kind !== "TIMESTAMP" && time.type.kind !== "BIGINT")
    refuse(item.time, `${window.kind} needs a TIMESTAMP, or a BIGINT of milliseconds, not ${typeText(time.type)}`);
  const perRow =
    window.kind === "HOP"
      ? window.sizeMs / window.slideMs
      : window.kind === "CUMULATE"
        ? window.sizeMs / window.stepMs
        : 1;
  if (perRow > MAX_WINDOWS_PER_RECORD) refuse(item, `A row may be in at most ${MAX_WINDOWS_PER_RECORD} windows`);
  const source = item.alias?.name ?? input.sources[0];
  const isReplaced = (column: Column): boolean => BOUNDS.some(({ name }) => name === column.name);
  const isView = input.columns.some(({ position }) => position !== undefined);
  const columns: Column[] = [
    ...input.columns.map(
      (column): Column => ({ ...column, source, role: isReplaced(column) ? "hidden" : column.role }),
    ),
    ...BOUNDS.map(
      (field, index): Column => ({
        ...field,
        source,
        role: "value",
        ...(isView && { position: input.columns.length + index }),
      }),
    ),
  ];
  const extendsKey = input.node.isTable && perRow > 1;
  const node: Windows = {
    ...shapeOf(input.node),
    kind: "windows",
    input: input.node,
    time,
    windows: window,
    sessionKey: item.partitionBy.map(columnOf),
    keyTypes: [...(extendsKey ? [TIMESTAMP] : []), ...input.node.keyTypes],
    columns: [...input.node.columns, ...BOUNDS],
  };
  const windowed = { ...input, node, columns, sources: [source] };
  if (!extendsKey) return windowed;
  const end = keyPart(BOUNDS[1].name, columnExpr(input.columns.length + 1, TIMESTAMP));
  return { ...windowed, key: [end, ...input.key], hash: undefined };
}

/** The windows node under a WHERE that reads none of its columns, and that WHERE without it. */
function withoutWindows(node: PlanNode): [windows: Windows, rest: PlanNode] | undefined {
  if (node.kind === "windows") return [node, node.input];
  const [windows, input] = (node.kind === "filter" && withoutWindows(node.input)) || [];
  if (node.kind !== "filter" || !windows || !input || readsBounds([node.predicate], windows)) return undefined;
  return [windows, { ...node, ...shapeOf(input), input }];
}

const readsBounds = (exprs: readonly Expr[], { input }: Windows): boolean =>
  [...columnsRead(exprs)].some((index) => index >= input.columns.length);

/**
 * The WINDOW clause that gives the same windows, if the time of each change says which windows it belongs in. That is so
 * for a stream's event time, and for a table of tumbling windows that each lie within one of the new ones.
 */
function clauseFor(
  { windows, input, time }: Windows,
  grouping: Grouping,
  span: Span,
  context: QueryContext,
): WindowClause | undefined {
  const isTimed = isEventTime(input, time);
  if (windows.kind === "SESSION") return isTimed ? { kind: "SESSION", gapMs: windows.gapMs, span } : undefined;
  if (windows.kind === "CUMULATE" || windows.offsetMs !== 0 || context.mode === "pull") return undefined;
  const { sizeMs } = windows;
  const advanceMs = windows.kind === "HOP" ? windows.slideMs : sizeMs;
  if (advanceMs > sizeMs) return undefined;
  const clause: WindowClause =
    advanceMs < sizeMs ? { kind: "HOPPING", sizeMs, advanceMs, span } : { kind: "TUMBLING", sizeMs, span };
  if (isTimed) return clause;
  const inner = windowBoundOf(input, time);
  if (!inner?.isStart || !inner.isTumbling || sizeMs % inner.sizeMs !== 0 || advanceMs % inner.sizeMs !== 0)
    return undefined;
  const bodies = grouping.calls.map(({ call }) => aggregateBody(call, context));
  if (!bodies.every(({ fold, ofDistinct }) => fold?.remove ?? ofDistinct)) return undefined;
  return { ...clause, graceMs: Math.max(inner.settlesAfterMs, grouping.isFinal ? 0 : DAY_MS) };
}

function boundExprs(grouped: Relation, { windows }: Windows): Expr[] {
  const [start, end] = columnExprs(grouped).slice(-2);
  const gapMs = windows.kind === "SESSION" ? windows.gapMs : 0;
  const plus = (ms: number): Expr =>
    ms === 0 ? end : { kind: "arithmetic", operator: "+", left: end, right: literalExpr(ms, BIGINT), type: BIGINT };
  return [start, plus(gapMs), plus(gapMs - 1)].map(afterEpoch);
}

/**
 * Plans a GROUP BY of windows in FROM as a windowed aggregate, whose state expires; undefined if it cannot be one.
 * The result is as `group` would give it: keyed by the GROUP BY list, in which the bounds are ordinary columns.
 */
export function groupByWindows(
  relation: Relation,
  grouping: Grouping,
  span: Span,
  context: QueryContext,
): Relation | undefined {
  const [windows, node] = withoutWindows(relation.node) ?? [];
  if (!windows || !node || grouping.window) return undefined;
  const bounds = columnExprs(relation).slice(-BOUNDS.length);
  const boundAt = (expr: Expr): number => bounds.findIndex((bound) => isAmong(expr, [bound]));
  const keys = grouping.keys.filter(({ expr }) => boundAt(expr) < 0);
  const exprs = keys.map(({ expr }) => expr);
  const operands = grouping.calls.flatMap(({ call, filter }) => (filter ? [call, filter] : [call]));
  if (keys.length === grouping.keys.length || readsBounds([...exprs, ...operands], windows)) return undefined;
  const { sessionKey } = windows;
  const isSessionKey =
    sessionKey.every((expr) => isAmong(expr, exprs)) && exprs.every((expr) => isAmong(expr, sessionKey));
  // WHERE would take rows out of sessions that FROM has already found.
  if (windows.windows.kind === "SESSION" && (!isSessionKey || node !== windows.input)) return undefined;
  const window = clauseFor(windows, grouping, span, context);
  if (!window) return undefined;
  const key = relation.key.slice(relation.key.length - node.keyTypes.length);
  const grouped = group({ ...relation, node, key }, { ...grouping, keys, window }, context);
  const [own, made] = [columnExprs(grouped), boundExprs(grouped, windows)];
  const items = [
    ...grouping.keys.map((each) => ({ name: each.label, expr: made[boundAt(each.expr)] ?? own[keys.indexOf(each)] })),
    ...grouping.calls.map(({ call }, index) => ({ name: call.name, expr: own[keys.length + index] })),
  ];
  const columns = items.map(
    ({ name, expr }, index): Column => ({
      name,
      type: expr.type,
      role: index < grouping.keys.length ? "key" : "value",
    }),
  );
  const parts = grouping.keys.map(({ label, expr }, index) => keyPart(label, columnExpr(index, expr.type)));
  const ownKey = keys.map((each) => parts[grouping.keys.indexOf(each)]);
  return renamedKey({ ...grouped, node: project(grouped.node, items), columns, key: ownKey }, parts, context);
}

export const hasWindowsInFrom = ({ node }: Relation): boolean => nodesOf(node).some(({ kind }) => kind === "windows");

/** Only an aggregate finds sessions, so one that `groupByWindows` has not taken up cannot run. */
export function checkSessions({ node }: Relation, select: Select): void {
  if (!nodesOf(node).some((found) => found.kind === "windows" && found.windows.kind === "SESSION")) return;
  refuse(
    select.from,
    "SESSION in FROM needs a stream's event time, no WHERE, and a GROUP BY of its PARTITION BY columns and its bounds",
    "The event time is ROWTIME, or the stream's TIMESTAMP column. Filter in a subquery.",
  );
}
