/** Retention and compaction for the embedded log. Each step is a short transaction, so writers are never held for long. */
import { setImmediate as yieldTurn } from "node:timers/promises";
import { readInt64 } from "../../bytes/byte-reader.ts";
import { ByteWriter } from "../../bytes/byte-writer.ts";
import { BATCH, readBatch } from "../record-batch.ts";
import { RecordCursor } from "../record-cursor.ts";
import { type PartitionId, type Storage, WRITTEN_AT } from "./storage.ts";

/** As on Kafka: a reader that is less than this far behind sees every deletion. */
const TOMBSTONE_RETENTION_MS = 24 * 3_600_000;
const MAX_KEYS_PER_PASS = 1_000_000;
const BYTES_PER_STEP = 4 << 20;

export type CleaningOptions = Readonly<{ nowMs: number; minDirtyBytes: number; signal?: AbortSignal }>;

const keyOf = (cursor: RecordCursor): string => cursor.bytes.toString("latin1", cursor.keyStart, cursor.keyEnd);

/** Calls `visit` on the batches from `from` up to `to` while it returns true; gives the offset reached. */
function walk(storage: Storage, id: PartitionId, from: number, to: number, visit: (batch: Buffer) => boolean): number {
  for (let offset = from, bytes = 0; ; ) {
    const batch = offset < to ? storage.batchAt(id, offset) : undefined;
    if (!batch) return Math.max(offset, to);
    offset = readBatch(batch, 0).nextOffset;
    bytes += batch.length;
    if (!visit(batch) || bytes >= BYTES_PER_STEP) return offset;
  }
}

/** Within a write: leaves only the records that `keep` accepts, at their old offsets. */
function rewrite(storage: Storage, id: PartitionId, bytes: Buffer, keep: (cursor: RecordCursor) => boolean): void {
  const batch = readBatch(bytes, 0);
  const cursor = new RecordCursor().open(batch);
  const kept = new ByteWriter(bytes.length);
  kept.copy(bytes, 0, BATCH.records);
  let count = 0;
  while (cursor.next()) {
    if (!keep(cursor)) continue;
    kept.copy(cursor.bytes, cursor.recordStart, cursor.recordEnd);
    count++;
  }
  if (count === batch.count) return;
  kept.bytes.writeInt32BE(count, BATCH.count);
  kept.bytes.writeInt32BE(kept.length - BATCH.leaderEpoch, BATCH.length);
  if (count === 0) storage.batches.removeSync([...id, batch.nextOffset]);
  else storage.batches.putSync([...id, batch.nextOffset], kept.view());
  const extent = storage.extent(id);
  storage.extents.putSync(id, { ...extent, bytes: extent.bytes - bytes.length + (count === 0 ? 0 : kept.length) });
}

/** Keeps the last record of each key. A tombstone also stays until every group has read it, however long that takes. */
async function compact(storage: Storage, id: PartitionId, readByAll: number, options: CleaningOptions): Promise<void> {
  const { start, end, cleanEnd } = storage.extent(id);
  const lastOffsets = new Map<string, number>();
  let indexed = cleanEnd;
  for (; indexed < end && lastOffsets.size < MAX_KEYS_PER_PASS; await yieldTurn(undefined, options)) {
    indexed = walk(storage, id, indexed, end, (batch) => {
      const cursor = new RecordCursor().open(readBatch(batch, 0));
      while (cursor.next()) if (cursor.keyStart >= 0) lastOffsets.set(keyOf(cursor), cursor.offset);
      return lastOffsets.size < MAX_KEYS_PER_PASS;
    });
  }
  const sweep = (batch: Buffer): boolean => {
    const isOld = readInt64(batch, WRITTEN_AT) < options.nowMs - TOMBSTONE_RETENTION_MS;
    rewrite(storage, id, batch, (cursor) => {
      if (cursor.keyStart < 0) return true;
      if ((lastOffsets.get(keyOf(cursor)) ?? 0) > cursor.offset) return false;
      return !(cursor.valueStart < 0 && isOld && cursor.offset < readByAll);
    });
    return true;
  };
  for (let offset = start; offset < indexed; await yieldTurn(undefined, options)) {
    offset = storage.write(() => walk(storage, id, offset, indexed, sweep));
  }
  storage.write(() => {
    const extent = storage.extents.get(id);
    if (extent)
      storage.extents.putSync(id, { ...extent, cleanEnd: indexed, cleanBytes: indexed < end ? 0 : extent.bytes });
  });
}

export async function clean(storage: Storage, options: CleaningOptions): Promise<void> {
  const positions = [...storage.refresh().positions.getRange()];
  for (const { key: name, value: topic } of [...storage.topics.getRange()]) {
    for (let partition = 0; partition < topic.partitions; partition++) {
      const id: PartitionId = [topic.id, partition];
      if (topic.retentionMs >= 0 && topic.cleanupPolicy.includes("delete")) {
        const isExpired = (batch: Buffer): boolean => readInt64(batch, WRITTEN_AT) < options.nowMs - topic.retentionMs;
        const oldest = storage.batchAt(id, 0);
        if (oldest && isExpired(oldest)) storage.write(() => storage.truncate(id, isExpired));
      }
      // Compacting only once the partition has doubled keeps the work in proportion to what was written.
      const { bytes, cleanBytes } = storage.extent(id);
      if (topic.cleanupPolicy.includes("compact") && bytes - cleanBytes > Math.max(cleanBytes, options.minDirtyBytes)) {
        const readers = positions.filter(({ key }) => key[1] === name && key[2] === partition);
        await compact(storage, id, Math.min(...readers.map(({ value }) => value.offset)), options);
      }
    }
  }
}
