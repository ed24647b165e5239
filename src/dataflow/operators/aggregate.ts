import type { Needs } from "../../plan/needs.ts";
import type { AggregateWindow, NodeOfKind } from "../../plan/nodes.ts";
import { type Entry, HELD } from "../../state/entry.ts";
import { type KeyId, keyId, keyOfId } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import { Clock } from "../../time/clock.ts";
import type { Row } from "../../types/value.ts";
import type { TaskContext } from "../task-context.ts";
import type { Emit, Operator, Wiring } from "../wiring.ts";
import { Accumulator, type GroupState, ROWS, TIME } from "./accumulator.ts";

/** The changed groups of one window and, if they are wanted, the rows that they had before. */
type Held = Readonly<{ entries: Entry<GroupState>[]; befores: (Row | null)[] }>;

const NEVER = Number.POSITIVE_INFINITY;

/** `isUsed`: some of the record's windows were still open. */
export function reportLate(context: TaskContext, isUsed: boolean): void {
  if (isUsed) context.notice("partly-late");
  else context.drop("late", "the record came after its window's grace period");
}

/**
 * Aggregates per key, and per tumbling or hopping window if there is one.
 *
 * Invariant: once the clock reaches a window's end plus grace, the window never changes, and its state is deleted.
 * State: one entry per key and open window. A window's start is its segment, and the state's time counts from it,
 * which keeps that a small integer that needs no allocation.
 */
export class Aggregate implements Operator {
  readonly clock: Clock;
  private readonly groups: ValueStore<GroupState>;
  private readonly accumulator: Accumulator;
  private readonly context: TaskContext;
  private readonly window: (AggregateWindow & { kind: "time" }) | undefined;
  /** Whether each changed group is emitted once per commit, and not at every change. */
  private readonly merges: boolean;
  /** The groups changed since the last commit and not yet emitted, by window. */
  private readonly held = new Map<number, Held>();
  /** No window closes before this. */
  private nextCloseMs = Number.NEGATIVE_INFINITY;
  private mustStart: boolean;

  constructor(
    private readonly node: NodeOfKind<"aggregate">,
    private readonly needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    this.context = wiring.context;
    this.groups = new ValueStore(this.context.state, wiring.store(node, "groups"));
    this.clock = new Clock(this.context, wiring.store(node, "clock"), () => this.closesAtMs(this.groups.firstSegment));
    this.accumulator = new Accumulator(node, wiring);
    this.window = node.grouping?.kind === "time" ? node.grouping : undefined;
    this.merges = this.context.mergesUpdates && !needs.everyVersion;
    this.mustStart = node.startsWithRow ?? false;
  }

  get heldFromMs(): number {
    return this.node.emit === "final" ? this.groups.firstSegment : NEVER;
  }

  take(key: Row, before: Row | null, after: Row | null, time: number): void {
    const { window } = this;
    const id = keyId(key);
    if (window === undefined) {
      if (this.mustStart) this.start();
      this.update(key, id, 0, before, after, time);
      return;
    }
    const { sizeMs, advanceMs, graceMs } = window;
    const now = this.clock.observe(time);
    let isLate = false;
    let isUsed = false;
    for (
      let start = Math.floor(Math.max(0, time - sizeMs + advanceMs) / advanceMs) * advanceMs;
      start <= time;
      start += advanceMs
    ) {
      const closeMs = start + sizeMs + graceMs;
      if (closeMs <= now) isLate = true;
      else {
        if (closeMs < this.nextCloseMs) this.nextCloseMs = closeMs;
        this.update(key, id, start, before, after, time);
        isUsed = true;
      }
    }
    if (isLate) reportLate(this.context, isUsed);
    if (now >= this.nextCloseMs) this.closeDue();
  }

  private closeDue(): void {
    this.context.inHand.unblamed(() => this.advance());
  }

  /** Deletes a stream's group that has no window, with all that is kept for it. */
  retract(key: Row, time: number): void {
    const id = keyId(key);
    const entry = this.groups.entry(id);
    if (entry.flags & HELD) this.release(0);
    const before = entry.value && this.rowOf(key, id, 0, this.accumulator.widen(entry.value));
    this.groups.set(entry, undefined);
    for (const values of this.accumulator.valueStores)
      for (let value = values.group(id)?.first(); value; value = values.group(id)?.first()) values.delete(value);
    if (before) this.emit(key, before, null, time);
  }

  advance(): void {
    if (this.window !== undefined) this.closeUpTo(this.clock.now);
  }

  flush(): void {
    if (this.mustStart) this.start();
    for (const start of this.held.keys()) this.release(start);
    this.clock.flush();
  }

  finish(): boolean {
    const { groups, node } = this;
    if (node.keyTypes.length === 0 && !node.window) this.start();
    while (groups.firstSegment < NEVER) if (!this.close(groups.firstSegment)) return false;
    return true;
  }

  *refill(): Generator<void> {
    for (const [start, id] of this.groups.places()) {
      const state = this.groups.get(id, start);
      if (state !== undefined) this.output(keyOfId(id), id, start, null, this.accumulator.widen(state));
      yield;
    }
  }

  private closesAtMs(start: number): number {
    const { window } = this;
    return window ? start + window.sizeMs + window.graceMs : NEVER;
  }

  /** A window's groups go before its distinct values, which their results are made from. */
  private closeUpTo(nowMs: number): void {
    const { groups } = this;
    while (this.closesAtMs(groups.firstSegment) <= nowMs) if (!this.close(groups.firstSegment)) return;
    for (const values of this.accumulator.valueStores)
      while (this.closesAtMs(values.firstSegment) <= nowMs) if (!values.dropSegment(values.firstSegment)) return;
    this.nextCloseMs = this.closesAtMs(groups.firstSegment);
  }

  /** Gives the one group of an aggregate with no key its row over no input. Its time is 0, so that it moves no clock. */
  private start(): void {
    this.mustStart = false;
    if (this.groups.get(keyId([])) === undefined) this.update([], keyId([]), 0, null, null, 0);
  }

  private update(key: Row, id: KeyId, start: number, removed: Row | null, added: Row | null, time: number): void {
    const { accumulator } = this;
    const entry = this.groups.entry(id, start);
    const stored = entry.value;
    const state = stored === undefined ? accumulator.initial(0) : accumulator.widen(stored);
    if (!(entry.flags & HELD)) this.hold(key, entry, start);
    if (removed !== null && stored !== undefined) accumulator.remove(state, removed, id, start);
    if (added !== null) accumulator.add(state, added, id, start);
    if (time - start > state[TIME]) state[TIME] = time - start;
    this.groups.set(entry, state);
    if (!this.merges) this.release(start);
  }

  /** Call before the group changes. */
  private hold(key: Row, entry: Entry<GroupState>, start: number): void {
    if (this.node.emit !== "changes") return;
    let held = this.held.get(start);
    if (held === undefined) {
      held = { entries: [], befores: [] };
      this.held.set(start, held);
    }
    entry.flags |= HELD;
    held.entries.push(entry);
    if (this.needs.before)
      held.befores.push(entry.value === undefined ? null : this.rowOf(key, entry.id, start, entry.value));
  }

  private release(start: number): void {
    const held = this.held.get(start);
    if (held === undefined) return;
    const { entries, befores } = held;
    this.held.delete(start);
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      const state = entry.value as GroupState;
      entry.flags &= ~HELD;
      this.output(keyOfId(entry.id), entry.id, start, befores.length > 0 ? befores[index] : null, state);
      if (this.isGone(state)) this.groups.set(entry, undefined);
    }
  }

  private isGone(state: GroupState): boolean {
    return state[ROWS] === 0 && !this.node.keepsEmptyGroups && this.node.keyTypes.length > 0;
  }

  /** Gives false if it had to pause. */
  private close(start: number): boolean {
    this.release(start);
    const emitFinal = ({ id, value }: Entry<GroupState>): void =>
      this.output(keyOfId(id), id, start, null, this.accumulator.widen(value as GroupState));
    return this.groups.dropSegment(start, this.node.emit === "changes" ? undefined : emitFinal);
  }

  private rowOf(key: Row, id: KeyId, start: number, state: GroupState): Row {
    return this.accumulator.row(key, state, id, start, start, start + (this.window?.sizeMs ?? 0));
  }

  private output(key: Row, id: KeyId, start: number, before: Row | null, state: GroupState): void {
    const after = this.isGone(state) ? null : this.rowOf(key, id, start, state);
    this.emit(
      this.window === undefined ? key : key.length === 1 ? [key[0], start] : [...key, start],
      before,
      after,
      start + state[TIME],
    );
  }
}
