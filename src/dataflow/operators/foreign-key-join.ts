/**
 * A join of tables on a foreign key, in three steps that may each run in another partition.
 *
 * When a left row's foreign key changes, the old key's partition may still be emitting results for it, and those may
 * arrive after the new key's. So every left change gets a version, and the last step drops what is overtaken.
 */
import type { NodeOfKind } from "../../planner/plan.ts";
import { GroupStore } from "../../state/group-store.ts";
import { Timers } from "../../state/timers.ts";
import { keyId } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import { DAY_MS } from "../../types/time.ts";
import { type Row, valuesEqual } from "../../types/value.ts";
import { asValues, type Emit, type Needs, needsAll, storeOf, usesFor, type Wiring } from "../change.ts";
import { rowFunction } from "../table-steps.ts";
import { Clock } from "./clock.ts";
import { hasNull } from "./grouping.ts";
import { Joiner } from "./joiner.ts";
import type { TimedRow } from "./table-join.ts";

/** No row ends the subscription; with no version either, another partition answers. `isForced`: always emit. */
type Subscription = [leftKey: Row, row: Row | null, version: number | null, isForced: boolean];

type Result = [row: Row | null, version: number, isForced: boolean];

export function wireSubscribe(node: NodeOfKind<"subscribe">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const foreignKeys = new ValueStore<Row>(wiring.context.state, storeOf(node, 0));
  const versions = new ValueStore<number>(wiring.context.state, storeOf(node, 1));
  const foreignKeyOf = rowFunction(node.foreignKey, [], node.columns.length, wiring);
  const inputNeeds = { ...needs, key: needsAll(node.input).key, row: usesFor(needs.row, node.foreignKey) };
  wiring.toEmit(node.input, inputNeeds, (key, _before, row, time) => {
    const to = row ? foreignKeyOf(row) : undefined;
    const from = foreignKeys.swap(keyId(key), to);
    const version = (versions.get(0) ?? 0) + 1;
    versions.swap(0, version);
    const hasMoved = from !== undefined && !valuesEqual(from, to ?? null);
    if (hasMoved) emit(from, null, [key, null, to ? null : version, true] satisfies Subscription, time);
    if (to) emit(to, null, [key, row, version, hasMoved] satisfies Subscription, time);
  });
}

export function wireForeignJoin(node: NodeOfKind<"foreignJoin">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const joiner = new Joiner(node, needs, wiring);
  const subscribers = new GroupStore<Row, [time: number, row: Row, version: number]>(
    wiring.context.state,
    storeOf(node, 0),
  );
  const rightRows = new ValueStore<TimedRow>(wiring.context.state, storeOf(node, 1));
  wiring.toEmit(node.left, joiner.needs[0], (key, _before, subscription, time) => {
    const [leftKey, row, version, isForced] = subscription as Subscription;
    const id = keyId(key);
    const known = subscribers.group(id)?.get(leftKey);
    if (row && version !== null && !hasNull(key)) subscribers.put(id, leftKey, [time, row, version]);
    else if (known) subscribers.delete(known);
    if (version === null) return;
    const [rightTime, right] = (hasNull(key) ? undefined : rightRows.get(id)) ?? [time, null];
    emit(
      leftKey,
      null,
      [joiner.result(row, right, key), version, isForced] satisfies Result,
      Math.max(time, rightTime),
    );
  });
  wiring.toEmit(node.right, joiner.needs[1], (key, _before, right, time) => {
    const id = keyId(key);
    rightRows.swap(id, right ? [time, right] : undefined);
    for (const { key: leftKey, value } of subscribers.group(id)?.all() ?? []) {
      emit(
        leftKey,
        null,
        [joiner.result(value[1], right, key), value[2], false] satisfies Result,
        Math.max(time, value[0]),
      );
    }
  });
}

/** A key with no result keeps its version for a day of stream time, long after any overtaken result has arrived. */
export function wireLatestVersion(node: NodeOfKind<"latestVersion">, needs: Needs, emit: Emit, wiring: Wiring): void {
  const { context } = wiring;
  const results = new ValueStore<[row: Row | null, version: number]>(context.state, storeOf(node, 0));
  const timers = new Timers(context.state, storeOf(node, 1));
  const clock = new Clock(context, storeOf(node, 2));
  wiring.toEmit(
    node.input,
    { ...needs, key: needsAll(node).key, row: asValues(needs.row), before: false },
    (key, _before, result, time) => {
      const [after, version, isForced] = result as Result;
      const id = keyId(key);
      const [before, known] = results.get(id) ?? [null, 0];
      if (version < known) return;
      clock.observe(time);
      results.swap(id, [after, version]);
      if (!after) timers.set(clock.latest + DAY_MS, [key, version]);
      if (before || after || isForced) emit(key, before, after, time);
    },
  );
  const forget = (_dueMs: number, [key, version]: Row): void => {
    const id = keyId(key as Row);
    if (valuesEqual(results.get(id) ?? null, [null, version])) results.swap(id, undefined);
  };
  wiring.addOperator({
    flush() {
      timers.fire(clock.now, forget);
      clock.flush();
    },
  });
}
