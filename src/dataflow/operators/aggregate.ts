import type { AggregateWindow, NodeOfKind } from "../../planner/plan.ts";
import type { Entry } from "../../state/entry.ts";
import { type KeyId, keyId, keyOfId } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import type { Row } from "../../types/value.ts";
import { type Emit, type Needs, type Operator, storeOf, type Wiring } from "../change.ts";
import type { TaskContext } from "../task-context.ts";
import { Accumulator, type GroupState, ROWS, TIME } from "./accumulator.ts";
import { Clock } from "./clock.ts";

/** The changed groups of one window and, if they are wanted, the rows that they had before. */
type Held = Readonly<{ entries: Entry<GroupState>[]; befores: (Row | null)[] }>;

/**
 * Aggregates per key, and per tumbling or hopping window if there is one.
 *
 * Invariant: once the clock reaches a window's end plus grace, the window never changes, and its state is deleted.
 * State: one entry per key and open window. A window's start is its segment, and the state's time counts from it,
 * which keeps that a small integer that needs no allocation.
 */
export class Aggregate implements Operator {
  private readonly groups: ValueStore<GroupState>;
  private readonly accumulator: Accumulator;
  readonly clock: Clock;
  private readonly context: TaskContext;
  private readonly window: (AggregateWindow & { kind: "time" }) | undefined;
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
    this.groups = new ValueStore(this.context.state, storeOf(node, 0));
    this.clock = new Clock(this.context, storeOf(node, 1));
    this.accumulator = new Accumulator(node, wiring);
    this.window = node.grouping?.kind === "time" ? node.grouping : undefined;
    this.mustStart = node.startsWithRow ?? false;
  }

  get closesAtMs(): number {
    const { window, groups } = this;
    return window ? groups.firstSegment + window.sizeMs + window.graceMs : Number.POSITIVE_INFINITY;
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
    for (
      let start = Math.floor(Math.max(0, time - sizeMs + advanceMs) / advanceMs) * advanceMs;
      start <= time;
      start += advanceMs
    ) {
      const closeMs = start + sizeMs + graceMs;
      if (closeMs <= now) isLate = true;
      else {
        if (closeMs < this.nextCloseMs) this.nextCloseMs = closeMs;
        this.update(key, id, start, null, after, time);
      }
    }
    if (isLate) this.context.drop("late", "the record came after its window's grace period");
    if (now >= this.nextCloseMs) this.advance();
  }

  advance(): void {
    const { window, groups } = this;
    if (window === undefined) return;
    for (;;) {
      this.nextCloseMs = this.closesAtMs;
      if (this.nextCloseMs > this.clock.now) return;
      this.close(groups.firstSegment);
    }
  }

  flush(): void {
    if (this.mustStart) this.start();
    for (const start of this.held.keys()) this.release(start);
    this.clock.flush();
  }

  *finish(): Iterable<unknown> {
    const { groups, node } = this;
    if (node.keyTypes.length === 0 && !node.window && groups.get(keyId([])) === undefined) {
      this.output([], keyId([]), 0, null, this.accumulator.initial(0));
    }
    while (groups.firstSegment < Number.POSITIVE_INFINITY) yield this.close(groups.firstSegment);
  }

  /** The row's time is 0, so that it moves no clock and every later version is newer. */
  private start(): void {
    this.mustStart = false;
    if (this.groups.get(keyId([])) === undefined) this.update([], keyId([]), 0, null, null, 0);
  }

  private update(key: Row, id: KeyId, start: number, removed: Row | null, added: Row | null, time: number): void {
    const { accumulator } = this;
    const entry = this.groups.entry(id, start);
    const stored = entry.value;
    const state = stored === undefined ? accumulator.initial(0) : accumulator.widen(stored);
    if (!entry.isDirty || !this.context.mergesUpdates) this.hold(key, entry, start);
    if (removed !== null && stored !== undefined) accumulator.remove(state, removed, id, start);
    if (added !== null) accumulator.add(state, added, id, start);
    if (time - start > state[TIME]) state[TIME] = time - start;
    this.groups.set(entry, state);
    if (!this.context.mergesUpdates) this.release(start);
  }

  /** Call before the group changes. */
  private hold(key: Row, entry: Entry<GroupState>, start: number): void {
    if (this.node.emit !== "changes") return;
    let held = this.held.get(start);
    if (held === undefined) {
      held = { entries: [], befores: [] };
      this.held.set(start, held);
    }
    held.entries.push(entry);
    if (this.needs.before)
      held.befores.push(entry.value === undefined ? null : this.rowOf(key, entry.id, start, entry.value));
  }

  private release(start: number): void {
    const { entries = [], befores = [] } = this.held.get(start) ?? {};
    this.held.delete(start);
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      const state = entry.value as GroupState;
      this.output(keyOfId(entry.id), entry.id, start, befores.length > 0 ? befores[index] : null, state);
      if (this.isGone(state)) this.groups.set(entry, undefined);
    }
  }

  private isGone(state: GroupState): boolean {
    return state[ROWS] === 0 && !this.node.keepsEmptyGroups && this.node.keyTypes.length > 0;
  }

  private close(start: number): void {
    this.release(start);
    const emitFinal = ({ id, value }: Entry<GroupState>): void =>
      this.output(keyOfId(id), id, start, null, this.accumulator.widen(value as GroupState));
    this.groups.dropSegment(start, this.node.emit === "changes" ? undefined : emitFinal);
    this.accumulator.dropDistinct(start);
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
