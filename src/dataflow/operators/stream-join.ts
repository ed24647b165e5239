import type { NodeOfKind } from "../../planner/plan.ts";
import { Timers } from "../../state/timers.ts";
import { type KeyId, keyId } from "../../state/value-codec.ts";
import type { Row } from "../../types/value.ts";
import { type Emit, type Needs, type Operator, storeOf, type Wiring } from "../change.ts";
import type { TaskContext } from "../task-context.ts";
import { Clock } from "./clock.ts";
import { hasNull } from "./grouping.ts";
import { Joiner, type Side } from "./joiner.ts";
import { type Address, KeptRows } from "./kept-rows.ts";

/**
 * Pairs the rows of two streams that share a key and are close in time.
 *
 * Invariant: each pair is emitted once, by whichever row comes second. A side keeps a row until its own clock has
 * passed it by the window and the grace period.
 */
export class StreamJoin implements Operator {
  private readonly joiner: Joiner;
  private readonly context: TaskContext;
  private readonly rows: KeptRows[];
  private readonly clocks: Clock[];
  private readonly timers: Timers;
  private readonly retentionMs: number;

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
    this.retentionMs = beforeMs + afterMs + graceMs;
    this.rows = [node.left, node.right].map(
      ({ columns }, side) =>
        new KeptRows(context.state, storeOf(node, side), columns.length, beforeMs + afterMs, this.retentionMs),
    );
    this.clocks = [0, 1].map((side) => new Clock(context, storeOf(node, 2 + side)));
    this.timers = new Timers(context.state, storeOf(node, 4));
    wiring.toEmit(node.left, this.joiner.needs[0], (key, _before, row, time) => this.take(0, key, row, time));
    wiring.toEmit(node.right, this.joiner.needs[1], (key, _before, row, time) => this.take(1, key, row, time));
  }

  advance(): void {
    this.timers.fire(this.now(), this.emitUnmatched);
    for (let side = 0; side < 2; side++) this.rows[side].dropBefore(this.oldestKept(side));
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
    const address = this.rows[side].add(id, time, isWaiting, row);
    if (isWaiting) this.timers.set(to + graceMs + 1, [side, key, address]);
  }

  /** Emits the row with each of the other side's from `from` to `to`; returns whether there was any. */
  private probe(side: Side, key: Row, id: KeyId, row: Row, time: number, from: number, to: number): boolean {
    const others = this.rows[1 - side];
    const earliest = Math.max(from, this.oldestKept(1 - side));
    let isMatched = false;
    for (const other of others.between(id, earliest, Math.min(to, this.clocks[1 - side].latest))) {
      const joined = side === 0 ? this.joiner.match(row, other.row, key) : this.joiner.match(other.row, row, key);
      if (joined === null) continue;
      isMatched = true;
      if (other.isWaiting) others.markMatched(other);
      this.emit(key, null, joined, Math.max(time, other.time));
    }
    return isMatched;
  }

  private readonly emitUnmatched = (_dueMs: number, subject: Row): void => {
    const [side, key, address] = subject as [Side, Row, Address];
    const kept = this.rows[side].get(keyId(key), address);
    if (kept?.isWaiting) this.emit(key, null, this.joiner.alone(side, kept.row, key), kept.time);
  };
}
