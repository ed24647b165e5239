import type { Needs } from "../../../plan/needs.ts";
import type { NodeOfKind } from "../../../plan/nodes.ts";
import { type Entry, HELD } from "../../../state/entry.ts";
import { keyId, keyOfId } from "../../../state/value-codec.ts";
import { ValueStore } from "../../../state/value-store.ts";
import { type Row, valuesEqual } from "../../../types/value.ts";
import type { Emit, Operator, Wiring } from "../../wiring.ts";
import { IdleKeys } from "../idle-keys.ts";
import { rowOrder } from "../sort.ts";

/** A row, followed by its time. */
type Leader = Row;

const timeOf = (leader: Leader): number => leader[leader.length - 1] as number;

/**
 * The first row of each partition of a stream, such as an id's last copy or an auction's best bid.
 * An event that loses never comes back, so this needs none of `Over`'s order. State: one row for each partition.
 */
export class TopOne implements Operator {
  private readonly leaders: ValueStore<Leader>;
  private readonly order: (left: Row, right: Row) => number;
  private readonly idle: IdleKeys | undefined;
  private readonly merges: boolean;
  /** The partitions whose leader has changed and is not emitted yet, each with the one that was. */
  private held: [entry: Entry<Leader>, former: Leader | undefined][] = [];

  constructor(
    private readonly node: NodeOfKind<"over">,
    private readonly needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    const { state, mergesUpdates } = wiring.context;
    this.leaders = new ValueStore(state, wiring.store(node, "leaders"));
    this.order = rowOrder(node.by);
    this.idle = IdleKeys.of(node, this.retract, wiring);
    this.merges = mergesUpdates && !needs.everyVersion;
    wiring.connect(node, 0, (partition, _before, row, time) => row && this.take(partition, row, time));
  }

  get alarm(): Operator["alarm"] {
    return this.idle?.alarm;
  }

  advance(): void {
    this.idle?.advance();
  }

  flush(): void {
    this.idle?.flush();
    this.release();
  }

  private take(key: Row, row: Row, time: number): void {
    const partition = key.includes(0) ? key.map((part) => (part === 0 ? 0 : part)) : key;
    this.idle?.touch(partition, time);
    const entry = this.leaders.entry(keyId(partition));
    const former = entry.value;
    if (former !== undefined) {
      const order = this.order(row, former) || time - timeOf(former);
      if (order > 0 || (order === 0 && !this.node.isLatestFirst)) return;
    }
    this.change(entry, [...row, time]);
  }

  private readonly retract = (partition: Row, time: number): void => {
    const entry = this.leaders.entry(keyId(partition));
    if (entry.flags & HELD) this.release();
    const before = this.resultOf(entry.value);
    this.leaders.set(entry, undefined);
    if (before) this.emit(partition, before, null, time);
  };

  private change(entry: Entry<Leader>, leader: Leader): void {
    if (!(entry.flags & HELD)) this.held.push([entry, entry.value]);
    entry.flags |= HELD;
    this.leaders.set(entry, leader);
    if (!this.merges) this.release();
  }

  private release(): void {
    const { held } = this;
    this.held = [];
    for (const [entry, former] of held) {
      entry.flags &= ~HELD;
      const [before, after] = [this.resultOf(former), this.resultOf(entry.value)];
      if (!valuesEqual(before, after)) this.emit(keyOfId(entry.id), before, after, timeOf(entry.value as Leader));
    }
  }

  /** Columns that nobody reads are left out, so that a row which differs only in those is not emitted. */
  private resultOf(leader: Leader | undefined): Row | null {
    const uses = this.needs.row;
    if (leader === undefined) return null;
    return uses.map((use, index) => (use === "skip" ? null : index < uses.length - 1 ? leader[index] : 1));
  }
}
