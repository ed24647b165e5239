/** The operators that only a pull query has: they wait for the end of their input. */
import type { NodeOfKind } from "../../planner/plan.ts";
import { heapBytes } from "../../state/entry.ts";
import { encodeValue, type KeyId, keyId } from "../../state/value-codec.ts";
import { compareValues, type Row } from "../../types/value.ts";
import { asValues, type Emit, type Needs, type Wiring } from "../change.ts";
import { hasNull } from "./grouping.ts";
import { Joiner } from "./joiner.ts";

type Held = { key: Row; row: Row; time: number; bytes: number; isMatched: boolean };

const STEPS_PER_YIELD = 1024;

/** Collects an input's rows, and accounts for their memory. */
function collector(rows: Held[], wiring: Wiring): Emit {
  return (key, _before, row, time) => {
    if (row === null) return;
    const bytes = heapBytes(encodeValue(row).length);
    wiring.context.hold(bytes);
    rows.push({ key, row, time, bytes, isMatched: false });
  };
}

export function wireBoundedJoin(node: NodeOfKind<"boundedJoin">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const joiner = new Joiner(node, needs, wiring);
  const [lefts, rights]: Held[][] = [[], []];
  const { beforeMs = Number.POSITIVE_INFINITY, afterMs = Number.POSITIVE_INFINITY } = node.within ?? {};
  wiring.toEmit(node.left, joiner.needs[0], collector(lefts, wiring));
  wiring.toEmit(node.right, joiner.needs[1], collector(rights, wiring));
  wiring.addOperator({
    *finish() {
      const byKey = new Map<KeyId, Held[]>();
      for (const right of rights.filter(({ key }) => !hasNull(key))) {
        const id = keyId(right.key);
        if (!byKey.get(id)?.push(right)) byKey.set(id, [right]);
      }
      let steps = 0;
      for (const left of lefts) {
        for (const right of byKey.get(keyId(left.key)) ?? []) {
          if (++steps % STEPS_PER_YIELD === 0) yield;
          const isClose = right.time >= left.time - beforeMs && right.time <= left.time + afterMs;
          const joined = isClose ? joiner.match(left.row, right.row, left.key) : null;
          if (joined === null) continue;
          left.isMatched = right.isMatched = true;
          emit(left.key, null, joined, node.within ? Math.max(left.time, right.time) : left.time);
        }
      }
      for (const side of [0, 1] as const) {
        for (const { key, row, time, isMatched } of joiner.isOuter[side] ? [lefts, rights][side] : []) {
          if (!isMatched) yield emit(key, null, joiner.alone(side, row, key), time);
        }
      }
    },
  });
}

export function wireSort(node: NodeOfKind<"sort">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const { by, limit = Number.POSITIVE_INFINITY } = node;
  const rows: Held[] = [];
  const collect = collector(rows, wiring);
  const compare = ({ row: left }: Held, { row: right }: Held): number => {
    for (const { column, descending, nullsFirst } of by) {
      const order = compareValues(left[column], right[column]);
      if (order === 0) continue;
      return (left[column] === null || right[column] === null ? !nullsFirst : descending) ? -order : order;
    }
    return 0;
  };
  const keepFirst = (): void => {
    for (const { bytes } of rows.sort(compare).splice(limit)) wiring.context.hold(-bytes);
  };
  const row = asValues(needs.row);
  for (const { column } of by) row[column] = "value";
  wiring.toEmit(node.input, { key: asValues(needs.key), row, before: false }, (key, before, after, time) => {
    collect(key, before, after, time);
    if (rows.length > 2 * limit + STEPS_PER_YIELD) keepFirst();
  });
  wiring.addOperator({
    *finish() {
      keepFirst();
      for (const { key, row, time } of rows) yield emit(key, null, row, time);
    },
  });
}
