import { ByteReader } from "../../bytes/byte-reader.ts";
import type { Needs } from "../../plan/needs.ts";
import { keyWidth, type NodeOfKind, type SortKey } from "../../plan/nodes.ts";
import { writeOrdered } from "../../state/ordered-key.ts";
import { rowReader, rowWriter } from "../../state/row-codec.ts";
import type { Changes } from "../../state/sorted-runs.ts";
import type { TaskState } from "../../state/task-state.ts";
import { readValue, writeValue } from "../../state/value-codec.ts";
import { WriteBatch } from "../../state/write-batch.ts";
import { compareValues, type Row } from "../../types/value.ts";
import type { Emit, Operator, Wiring } from "../wiring.ts";

/** With a limit, rows beyond it are thrown away each time that there are this many more. */
const SPARE_ROWS = 1024;

/** What a row takes beside its bytes, in the batch's bounds and while it is sorted. */
const ROW_BYTES = 36;

export function rowOrder(by: readonly SortKey[]): (left: Row, right: Row) => number {
  return (left, right) => {
    for (let index = 0; index < by.length; index++) {
      const { column, descending, nullsFirst } = by[index];
      const first = left[column];
      const second = right[column];
      if (first === second) continue;
      if (first === null || second === null) return (first === null) === nullsFirst ? -1 : 1;
      const order =
        (typeof first === "number" && typeof second === "number" && first - second) || compareValues(first, second);
      if (order !== 0) return descending ? -order : order;
    }
    return 0;
  };
}

/** Writes bytes that sort as `rowOrder` sorts the rows. No value's bytes start another's, so inverting them turns the order. */
function writeSortKey(out: WriteBatch, row: Row, by: readonly SortKey[]): void {
  for (let index = 0; index < by.length; index++) {
    const { column, descending, nullsFirst } = by[index];
    const start = out.length;
    if (row[column] === null) out.byte(nullsFirst ? 0 : 0xff);
    else {
      writeOrdered(out, row[column]);
      if (descending) for (let at = start; at < out.length; at++) out.bytes[at] ^= 0xff;
    }
  }
}

/**
 * A pull query's ORDER BY. Equal rows keep the order of their arrival, since a row's number ends its sort key.
 * State: the rows as bytes, a few megabytes of them in memory and the rest in sorted runs, which are merged at the end.
 */
export class Sort implements Operator {
  private readonly state: TaskState;
  private readonly reader = new ByteReader();
  private readonly readRow: ReturnType<typeof rowReader>;
  private readonly readKey: ReturnType<typeof rowReader>;
  private rows = new WriteBatch();
  /** The rows in memory: how many, and what they count for in the budget. */
  private held = 0;
  private heldBytes = 0;
  private arrived = 0;
  /** No row that sorts after this one is among the first `limit`. */
  private worst: Row | undefined;
  private sorted: Changes | undefined;
  private remaining: number;
  private toSkip: number;

  constructor(
    node: NodeOfKind<"sort">,
    needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    const order = rowOrder(node.by);
    this.state = wiring.context.state;
    const writeRow = rowWriter(node.columns.map(() => true));
    const writeKey = rowWriter(needs.key.map((use) => use !== "skip"));
    this.readRow = rowReader(node.columns.length);
    this.readKey = rowReader(keyWidth(node));
    this.toSkip = node.offset ?? 0;
    this.remaining = this.toSkip + (node.limit ?? Number.POSITIVE_INFINITY);
    wiring.connect(node, 0, (key, _before, row, time) => {
      if (row === null || (this.worst !== undefined && order(row, this.worst) >= 0)) return;
      const { rows } = this;
      const start = rows.length;
      writeSortKey(rows, row, node.by);
      rows.int64(this.arrived++);
      const keyEnd = rows.length;
      writeRow(rows, row);
      writeKey(rows, key);
      writeValue(rows, time);
      rows.endChange(start, keyEnd, true);
      this.account(this.held + 1);
      if (rows.isFull) this.spill();
      else if (this.held > 2 * this.remaining + SPARE_ROWS) this.keepBest();
    });
  }

  spill(): void {
    if (this.sorted || this.held === 0) return;
    this.rows.spill(this.state.disk);
    this.account(0);
  }

  finish(): boolean {
    const { reader } = this;
    this.sorted ??= this.rows.inOrder(this.state.disk);
    for (; this.remaining > 0; this.remaining--) {
      if (!this.state.pace.step()) return false;
      if (!this.sorted.next()) break;
      if (this.toSkip-- > 0) continue;
      const row = this.rowOf(this.sorted);
      this.emit(this.readKey(reader) as Row, null, row, readValue(reader) as number);
    }
    this.remaining = 0;
    this.rows.discard();
    this.account(0);
    return true;
  }

  /** Leaves the reader at the row's key. */
  private rowOf({ bytes, keyEnd }: Changes): Row {
    this.reader.bytes = bytes;
    this.reader.at = keyEnd;
    return this.readRow(this.reader) as Row;
  }

  private keepBest(): void {
    const [sorted, best] = [this.rows.inOrder(this.state.disk), new WriteBatch()];
    for (let kept = 1; kept <= this.remaining && sorted.next(); kept++) {
      const { bytes, keyStart, keyEnd, valueEnd } = sorted;
      const start = best.length;
      best.copy(bytes, keyStart, valueEnd);
      best.endChange(start, start + keyEnd - keyStart, true);
      if (kept === this.remaining) this.worst = this.rowOf(sorted);
    }
    this.rows.discard();
    this.rows = best;
    this.account(this.remaining);
  }

  private account(held: number): void {
    const bytes = this.rows.length + ROW_BYTES * held;
    this.state.cachedBytes += bytes - this.heldBytes;
    this.heldBytes = bytes;
    this.held = held;
  }
}
