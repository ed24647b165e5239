/** A table's steps that act on one change at a time. Each treats the row before as it does the row after. */
import type { ColumnUse } from "../formats/format.ts";
import type { Expr } from "../planner/expressions/expr.ts";
import type { NodeOfKind } from "../planner/plan.ts";
import { keyId } from "../state/value-codec.ts";
import { ValueStore } from "../state/value-store.ts";
import { type Row, valuesEqual } from "../types/value.ts";
import { asValues, type Emit, everyUse, type Needs, needsAll, storeOf, usesFor, type Wiring } from "./change.ts";
import { evaluateUsed, rekeyNeeds } from "./stream-steps.ts";

/** Compiles expressions over a row that is held as an array. */
export function rowFunction(
  exprs: readonly Expr[],
  uses: readonly ColumnUse[],
  width: number,
  wiring: Wiring,
): (row: Row) => Row {
  const read = usesFor(everyUse(width, "skip"), exprs, uses);
  return wiring.generate(["row"], (code) => {
    // A row that was stored before a column was added is short.
    const columns = read.map((use, index) => (use === "skip" ? "null" : code.local("column", `row[${index}] ?? null`)));
    code.line(`return [${evaluateUsed(code, exprs, uses, columns, wiring).join(", ")}];`);
  });
}

export function rowPredicate(predicate: Expr, width: number, wiring: Wiring): (row: Row) => boolean {
  const compute = rowFunction([predicate], ["value"], width, wiring);
  return (row) => compute(row)[0] === true;
}

export function filterTable(node: NodeOfKind<"filter">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const passes = rowPredicate(node.predicate, node.columns.length, wiring);
  wiring.toEmit(
    node.input,
    { ...needs, row: usesFor(needs.row, [node.predicate]), before: true },
    (key, before, after, time) => {
      const [passed, passing] = [before && passes(before) ? before : null, after && passes(after) ? after : null];
      if (passed || passing) emit(key, passed, passing, time);
    },
  );
}

export function projectTable(node: NodeOfKind<"project">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const width = node.input.columns.length;
  const compute = rowFunction(node.exprs, needs.row, width, wiring);
  const row = usesFor(everyUse(width, "skip"), node.exprs, needs.row);
  const wantsBefore = needs.before;
  wiring.toEmit(node.input, { ...needs, row }, (key, before, after, time) => {
    emit(key, wantsBefore && before ? compute(before) : null, after && compute(after), time);
  });
}

export function rekeyTable(node: NodeOfKind<"rekey">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const uses = everyUse(needs.key.length, "value");
  const compute = rowFunction(node.keys, uses, node.columns.length, wiring);
  const keyOf = (row: Row, oldKey: Row): Row =>
    node.window ? compute(row).concat(oldKey.slice(node.input.keyTypes.length)) : compute(row);
  wiring.toEmit(
    node.input,
    { ...rekeyNeeds(node, { ...needs, key: uses }), before: true },
    (key, before, after, time) => {
      const [from, to] = [before && keyOf(before, key), after && keyOf(after, key)];
      const stays = from !== null && valuesEqual(from, to);
      if (from) emit(from, before, stays ? after : null, time);
      if (to && !stays) emit(to, null, after, time);
    },
  );
}

export function toStream(node: NodeOfKind<"toStream">, needs: Needs, emit: Emit, wiring: Wiring): void {
  wiring.toEmit(node.input, { ...needs, before: false }, (key, _before, after, time) => emit(key, null, after, time));
}

/** Keeps whole rows, since CREATE OR REPLACE may come to need a column that is not used now. */
export function remember(node: NodeOfKind<"remember">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const rows = new ValueStore<Row>(wiring.context.state, storeOf(node, 0));
  const all = needsAll(node);
  const row = node.input.kind === "scan" ? all.row : asValues(needs.row);
  wiring.toEmit(node.input, { ...needs, key: all.key, row, before: false }, (key, _before, after, time) => {
    emit(key, rows.swap(keyId(key), after ?? undefined) ?? null, after, time);
  });
}
