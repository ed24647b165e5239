import { TextSpan } from "../../../bytes/text-span.ts";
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

const NO_LEADERS: readonly Leader[] = [];

/**
 * The first few rows of each partition of a stream by ROW_NUMBER, such as an id's last copy or an auction's best bids.
 *
 * An event that loses never comes back, so this needs none of `Over`'s order. A result's time is the latest of the
 * leaders down to its rank, since that row put it there. State: one list of rows for each partition.
 */
export class Leaders implements Operator {
  private readonly lists: ValueStore<Leader[]>;
  private readonly order: (left: Row, right: Row) => number;
  private readonly leaderOf: (row: Row, time: number) => Leader;
  /** Columns that nobody reads are left out, so that a row which differs only in those is not emitted. */
  private readonly resultOf: (leader: Leader | undefined, rank: number) => Row | null;
  private readonly idle: IdleKeys | undefined;
  private readonly limit: number;
  private readonly merges: boolean;
  /** The partitions whose leaders have changed and are not emitted yet, and the leaders that each had. */
  private held: Entry<Leader[]>[] = [];
  private formers: (readonly Leader[])[] = [];

  constructor(
    private readonly node: NodeOfKind<"over">,
    needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    const { state, mergesUpdates } = wiring.context;
    const kept = wiring.layoutOf(node).reads[0].row;
    this.lists = new ValueStore(state, wiring.store(node, "leaders"));
    this.order = rowOrder(node.by);
    this.leaderOf = wiring.generate(["row", "time"], (code) => {
      const cells = kept.map((use, index) => {
        const cell = use === "skip" ? "null" : `row[${index}]`;
        return use === "span" ? `${cell} instanceof ${code.constant(TextSpan)} ? ${cell}.text() : ${cell}` : cell;
      });
      code.line(`return [${[...cells, "time"].join(", ")}];`);
    });
    this.resultOf = wiring.generate(["leader", "rank"], (code) => {
      const cells = needs.row.map((use, index) =>
        use === "skip" ? "null" : index < kept.length ? `leader[${index}]` : "rank",
      );
      code.line(`return leader === undefined ? null : [${cells.join(", ")}];`);
    });
    this.idle = IdleKeys.of(node, this.retract, wiring);
    this.limit = node.limit as number;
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
    const entry = this.lists.entry(keyId(partition));
    const former = entry.value ?? NO_LEADERS;
    let place = former.length;
    while (place > 0 && this.beats(row, time, former[place - 1])) place--;
    if (place === this.limit) return;
    const leader = this.leaderOf(row, time);
    const isHeld = (entry.flags & HELD) !== 0;
    const list = former.length === 0 ? [leader] : isHeld ? (former as Leader[]) : former.slice();
    for (let to = Math.min(former.length, this.limit - 1); to > place; to--) list[to] = list[to - 1];
    list[place] = leader;
    if (!isHeld) {
      this.held.push(entry);
      this.formers.push(former);
      entry.flags |= HELD;
    }
    this.lists.set(entry, list);
    if (!this.merges) this.release();
  }

  private beats(row: Row, time: number, leader: Leader): boolean {
    const order = this.order(row, leader) || time - timeOf(leader);
    return order < 0 || (order === 0 && this.node.isLatestFirst === true);
  }

  private readonly retract = (partition: Row, time: number): void => {
    const entry = this.lists.entry(keyId(partition));
    if (entry.flags & HELD) this.release();
    const former = entry.value ?? NO_LEADERS;
    this.lists.set(entry, undefined);
    for (const [place, leader] of former.entries()) this.output(partition, place + 1, leader, undefined, time);
  };

  private release(): void {
    const { held, formers } = this;
    [this.held, this.formers] = [[], []];
    for (let index = 0; index < held.length; index++) {
      const [entry, former] = [held[index], formers[index]];
      const [partition, list] = [keyOfId(entry.id), entry.value as Leader[]];
      entry.flags &= ~HELD;
      for (let place = 0, time = 0; place < list.length; place++) {
        time = Math.max(time, timeOf(list[place]));
        this.output(partition, place + 1, place < former.length ? former[place] : undefined, list[place], time);
      }
    }
  }

  private output(partition: Row, rank: number, was: Leader | undefined, is: Leader | undefined, time: number): void {
    if (was === is) return;
    const [before, after] = [this.resultOf(was, rank), this.resultOf(is, rank)];
    if (!valuesEqual(before, after))
      this.emit(this.limit === 1 ? partition : [...partition, rank], before, after, time);
  }
}
