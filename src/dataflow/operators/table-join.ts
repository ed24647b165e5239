import type { NodeOfKind } from "../../planner/plan.ts";
import { keyId } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import type { Row } from "../../types/value.ts";
import { type Emit, type Needs, storeOf, type Wiring } from "../change.ts";
import { Joiner } from "./joiner.ts";

export type TimedRow = [time: number, row: Row];

/** Joins two tables on their key. State: both. */
export function wireTableJoin(node: NodeOfKind<"tableJoin">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const joiner = new Joiner(node, needs, wiring);
  const tables = [0, 1].map((side) => new ValueStore<TimedRow>(wiring.context.state, storeOf(node, side)));
  for (const [side, input] of [node.left, node.right].entries()) {
    wiring.toEmit(input, joiner.needs[side], (key, _before, row, time) => {
      const id = keyId(key);
      const former = tables[side].swap(id, row ? [time, row] : undefined)?.[1] ?? null;
      const [otherTime, other] = tables[1 - side].get(id) ?? [time, null];
      const resultWith = (own: Row | null): Row | null =>
        side === 0 ? joiner.result(own, other, key) : joiner.result(other, own, key);
      const [before, after] = [resultWith(former), resultWith(row)];
      // Like ksqlDB, pass on a deletion that meets a row of the other side, even if nothing was joined before.
      if (before || after || (other && !row)) emit(key, before, after, Math.max(time, otherTime));
    });
  }
}
