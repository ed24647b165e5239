import { release } from "../bytes/buffer-pool.ts";
import type { Input } from "../dataflow/change.ts";
import type { PartitionReader } from "../log/log.ts";
import { BATCH, readBatch } from "../log/record-batch.ts";
import { RecordCursor } from "../log/record-cursor.ts";

const NO_BATCH = readBatch(Buffer.alloc(BATCH.records), 0);

/** Lets several readings of one topic, as in a self join, take each record in turn. */
function inTurn(inputs: readonly Input[]): Input["process"] {
  if (inputs.length === 1) return inputs[0].process;
  // Survives a wait for a schema, so that no reading takes the record twice.
  let next = 0;
  return (record) => {
    let latest = -1;
    for (; next < inputs.length; next++) latest = Math.max(latest, inputs[next].process(record));
    next = 0;
    return latest;
  };
}

/** One partition of a task's input, with the next record in view. */
export class Feed {
  readonly topic: string;
  readonly isLookup: boolean;
  readonly isTable: boolean;
  readonly cursor: RecordCursor;
  readonly process: Input["process"];
  /** Whether `cursor` is at a record that is not processed yet. */
  hasRecord = false;
  /** Records processed since the last commit. */
  processed = 0;
  /** The partition is known to reach this far. */
  knownEnd = 0;
  /** Records below this were written before the other inputs' `knownEnd` was learned. */
  releasedEnd = Number.POSITIVE_INFINITY;
  private readonly timeOf: Input["timeOf"];
  private time = Number.NaN;

  /** A bounded feed stops at `stopAt`. */
  constructor(
    inputs: readonly Input[],
    readonly partition: number,
    private readonly reader: PartitionReader,
    private readonly stopAt = Number.POSITIVE_INFINITY,
  ) {
    this.topic = inputs[0].topic;
    this.isLookup = inputs.every(({ isLookup }) => isLookup);
    this.isTable = inputs[0].node.isTable;
    this.timeOf = inputs[0].timeOf;
    this.process = inTurn(inputs);
    this.cursor = new RecordCursor(partition);
  }

  /** The offset after all that is processed. */
  get position(): number {
    return this.hasRecord ? this.cursor.offset : this.reader.position;
  }

  get hasEnded(): boolean {
    return !this.hasRecord && this.reader.position >= this.stopAt;
  }

  /** The time of the record in view. */
  get nextTime(): number {
    if (Number.isNaN(this.time)) this.time = this.timeOf(this.cursor);
    return this.time;
  }

  /** Moves to the following record, if one is at hand. */
  advance(): boolean {
    const { cursor } = this;
    this.time = Number.NaN;
    this.hasRecord = false;
    while (!cursor.next() || cursor.offset >= this.stopAt) {
      // Nothing refers to a batch's bytes once its records are processed.
      release(cursor.bytes);
      cursor.open(NO_BATCH);
      const batch = this.reader.position < this.stopAt ? this.reader.take() : undefined;
      if (batch === undefined) return false;
      cursor.open(batch);
    }
    this.hasRecord = true;
    return true;
  }

  close(): void {
    this.reader.close();
  }
}
