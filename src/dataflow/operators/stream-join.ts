import type { NodeOfKind } from "../../planner/plan.ts";
import { GroupStore } from "../../state/group-store.ts";
import { Timers } from "../../state/timers.ts";
import { type KeyId, keyId } from "../../state/value-codec.ts";
import type { Row } from "../../types/value.ts";
import { type Emit, type Needs, type Operator, storeOf, type Wiring } from "../change.ts";
import type { TaskContext } from "../task-context.ts";
import { Clock } from "./clock.ts";
import { hasNull } from "./grouping.ts";
import { Joiner, type Side } from "./joiner.ts";

/** `isWaiting`: an outer row that has had no match yet. */
type Kept = [time: number, isWaiting: boolean, row: Row];

/** A row's place in its segment is its millisecond there times this, plus its arrival order within that millisecond. */
const PLACES_PER_MS = 2 ** 21;
const LONGEST_SEGMENT_MS = 2 ** 30;

/**
 * Pairs the rows of two streams that share a key and are close in time.
 *
 * Invariant: each pair is emitted once, by whichever row comes second. A side keeps a row until its own clock has
 * passed it by the window and the grace period.
 */
export class StreamJoin implements Operator {
  private readonly joiner: Joiner;
  private readonly context: TaskContext;
  private readonly rows: GroupStore<number, Kept>[];
  private readonly clocks: Clock[];
  private readonly timers: Timers;
  private readonly retentionMs: number;
  private readonly segmentMs: number;

  constructor(
    private readonly node: NodeOfKind<"streamJoin">,
    needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    const { context } = wiring;
    const { beforeMs, afterMs, graceMs } = node.within;
    this.context = context;
    this.joiner = new Joiner(node, { ...needs, isLookup: false }, wiring);
    this.rows = [0, 1].map((side) => new GroupStore(context.state, storeOf(node, side)));
    this.clocks = [0, 1].map((side) => new Clock(context, storeOf(node, 2 + side)));
    this.timers = new Timers(context.state, storeOf(node, 4));
    this.retentionMs = beforeMs + afterMs + graceMs;
    this.segmentMs = Math.min(LONGEST_SEGMENT_MS, Math.max(1000, beforeMs + afterMs, Math.ceil(this.retentionMs / 4)));
    wiring.toEmit(node.left, this.joiner.needs[0], (key, _before, row, time) => this.take(0, key, row, time));
    wiring.toEmit(node.right, this.joiner.needs[1], (key, _before, row, time) => this.take(1, key, row, time));
  }

  advance(): void {
    this.timers.fire(this.now(), this.emitUnmatched);
    for (let side = 0; side < 2; side++) {
      const rows = this.rows[side];
      while ((rows.firstSegment + 1) * this.segmentMs < this.oldestKept(side)) rows.dropSegment(rows.firstSegment);
    }
  }

  flush(): void {
    for (const clock of this.clocks) clock.flush();
  }

  private now(): number {
    return Math.max(this.clocks[0].now, this.clocks[1].now);
  }

  private oldestKept(side: number): number {
    return this.clocks[side].now - this.retentionMs;
  }

  private take(side: Side, key: Row, row: Row | null, time: number): void {
    const { joiner, context } = this;
    if (row === null || hasNull(key)) {
      if (row === null) context.drop("null-value", "a record with no value cannot be joined");
      else if (joiner.isOuter[side]) this.emit(key, null, joiner.alone(side, row, key), time);
      else context.drop("null-key", "the join key is NULL");
      return;
    }
    this.clocks[side].observe(time);
    this.advance();
    const { beforeMs, afterMs, graceMs, isEager } = this.node.within;
    const id = keyId(key);
    const to = time + (side === 0 ? afterMs : beforeMs);
    const isMatched = this.probe(side, key, id, row, time, time - (side === 0 ? beforeMs : afterMs), to);
    const isUnmatched = joiner.isOuter[side] && !isMatched;
    const isWaiting = isUnmatched && !isEager && to + graceMs >= this.now();
    if (isUnmatched && !isWaiting) this.emit(key, null, joiner.alone(side, row, key), time);
    if (time < this.oldestKept(side)) {
      context.drop("late", "the record came after the join's grace period, so later records cannot match it");
      return;
    }
    const segment = Math.floor(time / this.segmentMs);
    const group = this.rows[side].group(id, segment);
    const first = (time - segment * this.segmentMs) * PLACES_PER_MS;
    const place = Math.max(first, (group?.below(first + PLACES_PER_MS)?.key ?? -1) + 1);
    if (place >= first + PLACES_PER_MS)
      throw new Error(`A join key has more than ${PLACES_PER_MS} records in one millisecond`);
    this.rows[side].put(id, place, [time, isWaiting, row], segment);
    if (isWaiting) this.timers.set(to + graceMs + 1, [side, segment, place, key]);
  }

  /** Emits the row with each of the other side's from `from` to `to`; returns whether there was any. */
  private probe(side: Side, key: Row, id: KeyId, row: Row, time: number, from: number, to: number): boolean {
    const { segmentMs } = this;
    const others = this.rows[1 - side];
    const [earliest, latest] = [Math.max(from, this.oldestKept(1 - side)), Math.min(to, this.clocks[1 - side].latest)];
    let isMatched = false;
    for (
      let segment = Math.max(others.firstSegment, Math.floor(earliest / segmentMs));
      segment * segmentMs <= latest;
      segment++
    ) {
      const start = segment * segmentMs;
      const group = others.group(id, segment);
      if (group === undefined) continue;
      for (const other of group.between((earliest - start) * PLACES_PER_MS, (latest + 1 - start) * PLACES_PER_MS)) {
        const [otherTime, isWaiting, otherRow] = other.value;
        const joined = side === 0 ? this.joiner.match(row, otherRow, key) : this.joiner.match(otherRow, row, key);
        if (joined === null) continue;
        isMatched = true;
        if (isWaiting) others.update(other, [otherTime, false, otherRow]);
        this.emit(key, null, joined, Math.max(time, otherTime));
      }
    }
    return isMatched;
  }

  private readonly emitUnmatched = (_dueMs: number, subject: Row): void => {
    const [side, segment, place, key] = subject as [Side, number, number, Row];
    const kept = this.rows[side].group(keyId(key), segment)?.get(place);
    if (!kept?.value[1]) return;
    const [time, , row] = kept.value;
    this.emit(key, null, this.joiner.alone(side, row, key), time);
  };
}
