import { release, retain } from "../../bytes/buffer-pool.ts";
import {
  type Lineage,
  OffsetOutOfRangeError,
  type PartitionReader,
  type TopicPartition,
  TopicReplacedError,
} from "../log.ts";
import { type RecordBatch, readBatch } from "../record-batch.ts";
import type { Storage } from "./storage.ts";

/** Readers that keep up with a partition all want the same batches, and share one read of them. */
export type TopicReaders = Readonly<{
  open: Set<EmbeddedReader>;
  /** By topic id and partition. */
  lastRead: Map<string, Readonly<{ from: number; batches: readonly Buffer[] }>>;
}>;

const NONE: readonly Buffer[] = [];

/** Holds one run, or one tail, at a time. */
export class EmbeddedReader implements PartitionReader {
  readonly lineage: Lineage;
  /** False from reaching the partition's end until the next announcement, so that asking again costs nothing. */
  mayHaveMore = true;
  private batches = NONE;
  private taken = 0;

  constructor(
    private readonly storage: Storage,
    private readonly partition: TopicPartition,
    public position: number,
    private readonly readers: TopicReaders,
    readonly close: () => void,
    lineage?: Lineage,
  ) {
    this.lineage = lineage ?? { topicId: String(storage.refresh().tables.topics.get(partition.topic)?.id) };
  }

  take(): RecordBatch | undefined {
    if (this.taken === this.batches.length) {
      if (!this.mayHaveMore) return undefined;
      this.batches = this.storage.read(this.readOn);
      this.taken = 0;
      if (this.batches.length === 0) return undefined;
    }
    const batch = readBatch(this.batches[this.taken++], this.position);
    this.position = batch.nextOffset;
    return batch;
  }

  private readonly readOn = (): readonly Buffer[] => {
    const { storage, partition, position } = this;
    const id = storage.idOf(partition);
    if (String(id[0]) !== this.lineage.topicId) throw new TopicReplacedError(partition.topic);
    const extent = storage.partitions.extent(id);
    if (position < extent.start || position > extent.end) throw new OffsetOutOfRangeError(partition, position);
    if (position === extent.end) {
      this.mayHaveMore = false;
      return NONE;
    }
    const { open, lastRead } = this.readers;
    const last = lastRead.get(String(id));
    const batches = last?.from === position ? last.batches : storage.partitions.batchesAt(id, position, extent);
    if (batches.length === 0) {
      this.position = extent.end;
      return NONE;
    }
    // A run's batches share one leased buffer. Each batch that is handed out holds it once, and so does `lastRead`.
    for (const batch of batches) retain(batch);
    if (batches === last?.batches) return batches;
    if (open.size === 1) release(batches[0]);
    else {
      if (last) release(last.batches[0]);
      lastRead.set(String(id), { from: position, batches });
    }
    return batches;
  };
}
