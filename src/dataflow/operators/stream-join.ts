import type { Needs } from "../../plan/needs.ts";
import { defaultAllowanceMs, type NodeOfKind } from "../../plan/nodes.ts";
import { Timers } from "../../state/timers.ts";
import { keyId } from "../../state/value-codec.ts";
import { Clock } from "../../time/clock.ts";
import { hasQuirks } from "../../types/quirks.ts";
import type { Row } from "../../types/value.ts";
import type { TaskContext } from "../task-context.ts";
import { type Emit, hasNull, type Operator, type Wiring } from "../wiring.ts";
import { Backlog, type PausableTake } from "./backlog.ts";
import { closeWhenIdle } from "./idle-close.ts";
import { Joiner, type Side } from "./joiner.ts";
import { type Address, type Kept, KeptRows, type Place } from "./kept-rows.ts";

/** How far a row's probe had got when it paused. */
type Probing = [place: Place, isMatched: boolean];

/**
 * Pairs the rows of two streams that share a key and are close in time.
 *
 * Invariant: each pair is emitted once, by whichever row comes second. A side keeps a row until its own clock has
 * passed it by the window and the grace period, or the other side's by one more window.
 */
export class StreamJoin implements Operator {
  private readonly joiner: Joiner;
  private readonly context: TaskContext;
  private readonly rows: KeptRows[];
  private readonly clocks: Clock[];
  /** By side, the earliest time that is still kept, as of the last `readClocks`. */
  private readonly oldestKept = new Float64Array(2);
  private nowMs = Number.NaN;
  private readonly timers: Timers;
  private readonly backlog: Backlog;
  private readonly retentionMs: number;
  /** How far one side's clock may be ahead before it expires the other's rows. ksqlDB's never does. */
  private readonly leadMs: number;
  /** How long past its window an unmatched row waits before it is reported; undefined if it is reported at once. */
  private readonly waitMs: number | undefined;

  constructor(
    private readonly node: NodeOfKind<"streamJoin">,
    needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    const { context } = wiring;
    const { beforeMs, afterMs, graceMs, isEager } = node.within;
    const isQuirky = hasQuirks(context.settings);
    const [windowMs, segmentMs] = [beforeMs + afterMs, wiring.layoutOf(node).segmentMs as number];
    this.context = context;
    this.joiner = new Joiner(node, needs, wiring);
    this.retentionMs = windowMs + graceMs;
    this.leadMs = isQuirky ? Number.POSITIVE_INFINITY : windowMs;
    if (!isEager) this.waitMs = graceMs;
    else if (!isQuirky) this.waitMs = Math.min(graceMs, defaultAllowanceMs(Math.max(beforeMs, afterMs)));
    this.rows = [node.left, node.right].map(
      ({ columns }, side) =>
        new KeptRows(context.state, wiring.store(node, "rows", side), columns.length, windowMs, segmentMs),
    );
    this.timers = new Timers(context.state, wiring.store(node, "timers"));
    const dueAtMs = (side: number): number =>
      Math.min(this.timers.nextMs, this.rows[side].firstExpiryMs + this.retentionMs);
    this.clocks = [0, 1].map((side) => new Clock(context, wiring.store(node, "clock", side), () => dueAtMs(side)));
    this.backlog = new Backlog(context, wiring.store(node, "backlog"), this.take);
    for (const side of [0, 1]) wiring.connectBytes(node, side, needs, this.backlog.emitFor(side));
    closeWhenIdle(node, this.clocks, () => this.timers.nextMs, wiring);
  }

  get heldFromMs(): number {
    const { beforeMs, afterMs } = this.node.within;
    return Math.max(0, this.timers.nextMs - Math.max(beforeMs, afterMs) - (this.waitMs ?? 0) - 1);
  }

  advance(): void {
    if (!this.backlog.resume()) return;
    this.readClocks();
    this.expire();
  }

  flush(): void {
    for (const clock of this.clocks) clock.flush();
  }

  private readClocks(): void {
    const { oldestKept, leadMs, retentionMs } = this;
    const left = this.clocks[0].now;
    const right = this.clocks[1].now;
    this.nowMs = Math.max(left, right);
    oldestKept[0] = Math.max(left, right - leadMs) - retentionMs;
    oldestKept[1] = Math.max(right, left - leadMs) - retentionMs;
  }

  /** Gives false if it had to pause. */
  private expire(): boolean {
    return (
      this.timers.fire(this.nowMs, this.emitUnmatched) &&
      this.rows[0].dropBefore(this.oldestKept[0]) &&
      this.rows[1].dropBefore(this.oldestKept[1])
    );
  }

  private readonly take: PausableTake = (input, key, _before, row, time, from) => {
    const { joiner, context, waitMs } = this;
    const side = input as Side;
    if (row === null || hasNull(key)) {
      if (row === null) context.drop("null-value", "a record with no value cannot be joined");
      else if (joiner.isOuter[side]) this.emit(key, null, joiner.alone(side, row, key), time);
      else context.drop("null-key", "the join key is NULL");
      return undefined;
    }
    this.clocks[side].observe(time);
    this.readClocks();
    if (from === null && !this.expire()) return null;
    const { beforeMs, afterMs } = this.node.within;
    const to = time + (side === 0 ? afterMs : beforeMs);
    const isMatched = this.probe(side, key, row, time, to, from as Probing | null);
    if (typeof isMatched !== "boolean") return isMatched;
    const isUnmatched = joiner.isOuter[side] && !isMatched;
    const isWaiting = isUnmatched && waitMs !== undefined && to + waitMs >= this.nowMs;
    if (isUnmatched && !isWaiting) this.emit(key, null, joiner.alone(side, row, key), time);
    if (time >= this.oldestKept[side]) {
      const address = this.rows[side].add(keyId(key), time, isWaiting, row);
      if (isWaiting) this.timers.set(to + waitMs + 1, [side, key, address]);
    } else if (isMatched || isUnmatched) context.notice("partly-late");
    else context.drop("late", "the record came after the join's grace period, so later records cannot match it");
    return undefined;
  };

  /** Emits the row with each of the other side's in its window. Gives whether there was any, or where it had to pause. */
  private probe(side: Side, key: Row, row: Row, time: number, to: number, paused: Probing | null): boolean | Probing {
    const { beforeMs, afterMs } = this.node.within;
    const { pace } = this.context.state;
    const others = this.rows[1 - side];
    const from = Math.max(time - (side === 0 ? beforeMs : afterMs), this.oldestKept[1 - side]);
    const id = keyId(key);
    let isMatched = paused?.[1] ?? false;
    for (let place: Place | undefined = paused === null ? others.placeOf(from) : paused[0]; place; ) {
      const found: Kept[] = [];
      place = others.read(id, from, to, place, found);
      for (const other of found) {
        const joined = side === 0 ? this.joiner.match(row, other.row, key) : this.joiner.match(other.row, row, key);
        if (joined === null) continue;
        isMatched = true;
        if (other.isWaiting) others.markMatched(other);
        this.emit(key, null, joined, Math.max(time, other.time));
      }
      pace.spend(found.length);
      if (place && !pace.step()) return [place, isMatched];
    }
    return isMatched;
  }

  private readonly emitUnmatched = (_dueMs: number, subject: Row): void => {
    const [side, key, address] = subject as [Side, Row, Address];
    const kept = this.rows[side].get(keyId(key), address);
    if (kept?.isWaiting)
      this.context.inHand.unblamed(() => this.emit(key, null, this.joiner.alone(side, kept.row, key), kept.time));
  };
}
