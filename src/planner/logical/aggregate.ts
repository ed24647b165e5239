import { type KeyWindow, WINDOW_COLUMNS } from "../../plan/catalog.ts";
import { type CallExpr, columnExpr, type Expr } from "../../plan/expr.ts";
import { type AggregateWindow, defaultAllowanceMs, type NodeOfKind, nodesOf } from "../../plan/nodes.ts";
import type { WindowClause } from "../../sql/ast-query.ts";
import { refuse } from "../../sql/sql-error.ts";
import { hasQuirks } from "../../types/quirks.ts";
import { DAY_MS } from "../../types/time.ts";
import type { QueryContext } from "./context.ts";
import { place, placementOf } from "./placement.ts";
import { type Column, groupedBy, keyPart, project, type Relation, toStream } from "./relation.ts";

/** One record is added to every window that holds it. */
export const MAX_WINDOWS_PER_RECORD = 100_000;

type Aggregate = NodeOfKind<"aggregate">;

export type Grouping = Readonly<{
  keys: readonly Readonly<{ label: string; expr: Expr }>[];
  calls: Aggregate["calls"];
  window?: WindowClause;
  isFinal: boolean;
  keepsEmptyGroups: boolean;
}>;

function windowsOf(
  clause: WindowClause,
  isFinal: boolean,
  { settings }: QueryContext,
): { grouping: AggregateWindow; window: KeyWindow } {
  const lengthMs = clause.kind === "SESSION" ? clause.gapMs : clause.sizeMs;
  const allowanceMs = hasQuirks(settings) ? 0 : defaultAllowanceMs(lengthMs);
  const graceMs = clause.graceMs ?? (isFinal ? allowanceMs : DAY_MS);
  if (clause.retentionMs !== undefined && clause.retentionMs < lengthMs + (clause.graceMs ?? 0)) {
    refuse(clause, "RETENTION must be at least the window's size plus its grace period");
  }
  if (clause.kind === "SESSION")
    return { grouping: { kind: "session", gapMs: lengthMs, graceMs }, window: { type: "SESSION" } };
  const advanceMs = clause.kind === "HOPPING" ? clause.advanceMs : lengthMs;
  if (advanceMs > lengthMs) refuse(clause, "A window cannot advance by more than its size");
  if (lengthMs / advanceMs > MAX_WINDOWS_PER_RECORD) {
    refuse(clause, `A window's size may be at most ${MAX_WINDOWS_PER_RECORD} times its advance`);
  }
  return {
    grouping: { kind: "time", sizeMs: lengthMs, advanceMs, graceMs },
    window: { type: clause.kind, sizeMs: lengthMs },
  };
}

/** Computes the calls' arguments ahead of any repartition, in call order, so that a call added later only appends. */
function withArguments(keyed: Relation, calls: Aggregate["calls"]): { input: Relation; calls: Aggregate["calls"] } {
  const items: { name: string; expr: Expr }[] = [];
  const asColumn = (expr: Expr): Expr =>
    expr.kind === "literal" ? expr : columnExpr(items.push({ name: `ARGUMENT_${items.length}`, expr }) - 1, expr.type);
  const rewritten = calls.map(({ call, filter }) => ({
    call: { ...call, args: call.args.map(asColumn) },
    filter: filter && asColumn(filter),
  }));
  return { input: { ...keyed, node: project(keyed.node, items) }, calls: rewritten };
}

/** A pipeline's callback is not in the registry, and may. */
function dependsOnOrder({ name }: CallExpr, { functions }: QueryContext): boolean {
  const declared = functions.get(name);
  return !declared || declared.dependsOnOrder === true;
}

/** Groups `relation`. The result's columns are the keys, the calls, then any window bounds. */
export function group(relation: Relation, grouping: Grouping, context: QueryContext): Relation {
  const keyed = groupedBy(
    relation,
    grouping.keys.map(({ label, expr }) => keyPart(label, expr)),
    false,
    context,
  );
  const { input: projected, calls } = withArguments(keyed, grouping.calls);
  const input = place(projected, placementOf(projected), context);
  const windows = grouping.window && windowsOf(grouping.window, grouping.isFinal, context);
  const columns: Column[] = [
    ...grouping.keys.map(({ label, expr }) => ({ name: label, type: expr.type, role: "key" as const })),
    ...calls.map(({ call }) => ({ name: call.name, type: call.type, role: "value" as const })),
    ...(windows ? WINDOW_COLUMNS : []).map((column) => ({ ...column, role: "window" as const })),
  ];
  const node: Aggregate = {
    kind: "aggregate",
    id: context.nextId(),
    input: input.node,
    calls,
    ...windows,
    emit: context.mode === "pull" ? "atEnd" : grouping.isFinal ? "final" : "changes",
    // A revised join passes through rows that depend on which side came first, and those must leave no groups behind.
    keepsEmptyGroups:
      grouping.keepsEmptyGroups && !nodesOf(input.node).some(({ kind, isTable }) => kind === "join" && isTable),
    ...(calls.some(({ call }) => dependsOnOrder(call, context)) && { dependsOnOrder: true }),
    ...(context.mode === "persistent" && grouping.keys.length === 0 && !windows && { startsWithRow: true }),
    isTable: true,
    keyTypes: input.node.keyTypes,
    columns: columns.map(({ name, type }) => ({ name, type })),
  };
  const key = grouping.keys.map(({ label, expr }, index) => keyPart(label, columnExpr(index, expr.type)));
  const grouped = { ...input, node, columns, key, hasBefore: true };
  return context.mode === "pull" ? toStream(grouped) : grouped;
}
