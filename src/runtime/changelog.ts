import { setImmediate as nextTurn } from "node:timers/promises";
import type { TopicOutput } from "../dataflow/outputs.ts";
import { FencedError, type Log, LogError, type TopicPartition } from "../log/log.ts";
import type { RecordBatch } from "../log/record-batch.ts";
import { RecordCursor } from "../log/record-cursor.ts";
import { readBatches } from "../log/records.ts";
import type { TaskState } from "../state/task-state.ts";

/** Half of the time for which compaction keeps a deletion. A copy that is older may have missed one. */
export const MAX_CHECKPOINT_AGE_MS = 12 * 3_600_000;

const RESTORE_BYTES_PER_WRITE = 8 << 20;

/** The disk reflects the changelog up to `offset`. */
export type Checkpoint = Readonly<{ topicId: string; offset: number; savedAtMs: number }>;

/** Keeps one task's state in a compacted partition, and a copy of it on disk that spares a restart all but the tail. */
export class Changelog {
  /** Offsets yet to be restored. */
  remaining = 0;
  /** The offset after the task's last committed change. */
  committedOffset = 0;
  private topicId = "";
  private saved: Checkpoint | undefined;

  constructor(
    readonly state: TaskState<Checkpoint>,
    readonly partition: TopicPartition,
  ) {}

  /** Reads up to the high watermark, so that a former owner's open transaction is waited out and not missed. */
  async restore(log: Log, signal: AbortSignal): Promise<void> {
    const { topic, partition } = this.partition;
    const info = await log.describeTopic(topic);
    if (!info) throw new LogError(`The changelog topic ${topic} is gone, and the query's state with it`);
    const { start, end } = (await log.offsets(topic))[partition];
    this.topicId = info.id;
    this.saved = this.state.disk.checkpoint();
    const { topicId, offset = 0, savedAtMs = 0 } = this.saved ?? {};
    // A transaction's marker follows its records, so one offset more is no change.
    const isCurrent = end <= offset + 1 || Date.now() - savedAtMs < MAX_CHECKPOINT_AGE_MS;
    if (topicId !== info.id || offset < start || offset > end || !isCurrent) {
      this.state.disk.clear();
      this.saved = undefined;
    }
    const batches: RecordBatch[] = [];
    const from = this.saved?.offset ?? start;
    let bytes = 0;
    this.remaining = end - from;
    for await (const batch of readBatches(log, this.partition, { from, to: end, signal })) {
      batches.push(batch);
      bytes += batch.records.length;
      this.remaining = end - batch.nextOffset;
      if (bytes < RESTORE_BYTES_PER_WRITE) continue;
      this.apply(batches.splice(0));
      bytes = 0;
      await nextTurn();
    }
    signal.throwIfAborted();
    this.apply(batches);
    this.remaining = 0;
    this.committedOffset = end;
  }

  /** Adds the changes since the last commit to the transaction. */
  write(output: TopicOutput): void {
    const nowMs = Date.now();
    this.state.flush((record, keyLength) => {
      const writer = output.writer(this.partition.partition);
      writer.begin(nowMs, record.bytes, keyLength);
      writer.copy(record.bytes, keyLength, record.length);
      writer.end(record.length > keyLength);
    });
  }

  /** Call only right after a commit. */
  save(): void {
    if (this.state.hasUnsaved) this.state.save((previous) => this.mark(previous, this.committedOffset));
  }

  private apply(batches: readonly RecordBatch[]): void {
    if (batches.length === 0) return;
    const { disk } = this.state;
    const cursor = new RecordCursor();
    disk.write((previous) => {
      const checkpoint = this.mark(previous, batches[batches.length - 1].nextOffset);
      for (const batch of batches)
        for (cursor.open(batch); cursor.next(); ) disk.put(cursor.key() as Buffer, cursor.value());
      return checkpoint;
    });
  }

  /** A worker that has lost the task without knowing must not write on top of its successor's copy. */
  private mark(previous: Checkpoint | undefined, offset: number): Checkpoint {
    if (previous?.offset !== this.saved?.offset)
      throw new FencedError("Another worker has taken over the task's state");
    this.saved = { topicId: this.topicId, offset, savedAtMs: Date.now() };
    return this.saved;
  }
}
