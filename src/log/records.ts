/** Reading and writing records as objects, for code that is not on the hot path. */
import { BatchWriter, FULL_BATCH_BYTES } from "./batch-writer.ts";
import type { Log, OutgoingBatch, TopicPartition } from "./log.ts";
import type { LogRecord, RecordBatch, StoredRecord } from "./record-batch.ts";
import { recordsOf } from "./record-cursor.ts";
import { Wakeup } from "./wakeup.ts";

export type AddressedRecord = LogRecord & TopicPartition;

/** Packs records into batches, keeping their order within each partition. */
export function batchesOf(records: Iterable<AddressedRecord>): OutgoingBatch[] {
  const open = new Map<string, TopicPartition & { writer: BatchWriter }>();
  const batches: OutgoingBatch[] = [];
  for (const record of records) {
    const { topic, partition } = record;
    const target = open.get(`${partition}:${topic}`) ?? { topic, partition, writer: new BatchWriter() };
    open.set(`${partition}:${topic}`, target);
    const { writer } = target;
    const size = (record.key?.length ?? 0) + (record.value?.length ?? 0);
    if (writer.count > 0 && writer.length + size > FULL_BATCH_BYTES) {
      batches.push({ topic, partition, bytes: writer.finish() });
    }
    writer.add(record);
  }
  for (const { topic, partition, writer } of open.values()) batches.push({ topic, partition, bytes: writer.finish() });
  return batches;
}

/** `to` is exclusive; without it the read goes on until `signal` ends it, quietly. */
export type ReadRange = Readonly<{ from: number; to?: number; signal?: AbortSignal }>;

/** The last batch may hold records at or beyond `to`. */
export async function* readBatches(log: Log, partition: TopicPartition, range: ReadRange): AsyncGenerator<RecordBatch> {
  const { from, to = Number.POSITIVE_INFINITY, signal } = range;
  const wakeup = new Wakeup();
  const reader = log.read(partition, from, wakeup.notify);
  signal?.addEventListener("abort", wakeup.notify);
  try {
    while (reader.position < to && !signal?.aborted) {
      const batch = reader.take();
      if (batch) yield batch;
      else if (reader.position < to) await wakeup.wait();
    }
  } finally {
    signal?.removeEventListener("abort", wakeup.notify);
    reader.close();
  }
}

export async function* readRecords(
  log: Log,
  partition: TopicPartition,
  range: ReadRange,
): AsyncGenerator<StoredRecord> {
  for await (const batch of readBatches(log, partition, range)) {
    for (const record of recordsOf(batch)) {
      if (range.to !== undefined && record.offset >= range.to) return;
      yield record;
    }
  }
}
