import type { NodeOfKind } from "../../planner/plan.ts";
import type { Row, Value } from "../../types/value.ts";
import { type Emit, type Needs, needsAll, type Wiring } from "../change.ts";
import { Aggregate } from "./aggregate.ts";
import { idleClose } from "./idle-close.ts";
import { SessionAggregate } from "./session-aggregate.ts";

export function hasNull(key: Row): boolean {
  for (let index = 0; index < key.length; index++) if (key[index] === null) return true;
  return false;
}

const withoutNegativeZero = (value: Value): Value => (value === 0 ? 0 : value);

/** Picks the operator for a GROUP BY, and keeps from it the records that belong to no group. */
export function wireAggregate(node: NodeOfKind<"aggregate">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const { input, grouping } = node;
  const { drop, idleTimeoutMs } = wiring.context;
  const operator =
    grouping?.kind === "session"
      ? new SessionAggregate(node, grouping.gapMs, needs, emit, wiring)
      : new Aggregate(node, needs, emit, wiring);
  const hasDouble = node.keyTypes.some(({ kind }) => kind === "DOUBLE");
  const dropsNullKeys = node.emit !== "atEnd";
  const isLookup = needs.isLookup && !grouping;
  wiring.toEmit(input, { ...needsAll(input), before: input.isTable, isLookup }, (key, before, after, time) => {
    if (before === null && after === null) {
      if (!input.isTable) drop("null-value", "a record with no value cannot be aggregated");
    } else if (dropsNullKeys && hasNull(key)) {
      if (after !== null) drop("null-key", "the grouping key is NULL");
    } else operator.take(hasDouble ? key.map(withoutNegativeZero) : key, before, after, time);
  });
  wiring.addOperator(operator);
  if (node.emit === "final" && idleTimeoutMs) wiring.addOperator({ alarm: idleClose(node, operator, idleTimeoutMs) });
}
