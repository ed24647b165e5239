import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { LogError, type OutgoingBatch, type TopicConfig, type TopicPartition } from "../log.ts";
import { BATCH, readBatch } from "../record-batch.ts";

const FORMAT_VERSION = 1;

/** The embedded log has no producers, so a stored batch keeps the time it was written in their field. */
export const WRITTEN_AT = BATCH.producerId;

export type StoredTopic = TopicConfig & Readonly<{ id: number; partitions: number }>;

export type PartitionId = [topicId: number, partition: number];

/** Compaction has seen everything below `cleanEnd`, and left `cleanBytes` of the partition's `bytes`. */
export type Extent = Readonly<{ start: number; end: number; bytes: number; cleanEnd: number; cleanBytes: number }>;

const EMPTY_EXTENT: Extent = { start: 0, end: 0, bytes: 0, cleanEnd: 0, cleanBytes: 0 };

/** The embedded log's tables in one LMDB file, which all threads of the server share. */
export class Storage {
  readonly meta: Database<string | number, string>;
  readonly topics: Database<StoredTopic, string>;
  readonly extents: Database<Extent, PartitionId>;
  /** By the offset after the batch, so that the first key above an offset is the batch to read. */
  readonly batches: Database<Buffer, [...PartitionId, nextOffset: number]>;
  readonly positions: Database<{ offset: number; metadata: string }, [group: string, topic: string, partition: number]>;
  private readonly root: RootDatabase;

  constructor(
    private readonly directory: string,
    durable: boolean,
  ) {
    // Without overlapping syncs, a transaction returns only once it is on disk.
    this.root = open({ path: join(directory, "log.mdb"), overlappingSync: false, noSync: !durable });
    this.meta = this.root.openDB({ name: "meta", encoding: "json" });
    const version = this.meta.get("version") ?? FORMAT_VERSION;
    if (version !== FORMAT_VERSION) {
      void this.root.close();
      throw new LogError(
        `The log in ${directory} has format version ${version}, and this Freshet reads version ${FORMAT_VERSION}. ` +
          "Upgrade Freshet; the log was not changed.",
      );
    }
    this.topics = this.root.openDB({ name: "topics", encoding: "json" });
    this.extents = this.root.openDB({ name: "extents", encoding: "json" });
    this.batches = this.root.openDB({ name: "batches", encoding: "binary" });
    this.positions = this.root.openDB({ name: "positions", encoding: "json" });
    if (this.meta.get("version") === undefined) {
      this.write(() => {
        this.meta.putSync("version", FORMAT_VERSION);
        this.meta.putSync("clusterId", randomUUID());
      });
    }
  }

  /** Makes other threads' commits visible to the reads that follow. */
  refresh(): this {
    this.root.resetReadTxn();
    return this;
  }

  /** All of `change` happens, or none of it. */
  write<Result>(change: () => Result): Result {
    try {
      return this.root.transactionSync(change);
    } catch (error) {
      if (error instanceof LogError) throw error;
      throw new LogError(`Cannot write to the log in ${this.directory}: ${(error as Error).message}`, { cause: error });
    }
  }

  topic(name: string): StoredTopic {
    const topic = this.topics.get(name);
    if (!topic) throw new LogError(`Topic ${name} does not exist`);
    return topic;
  }

  idOf({ topic, partition }: TopicPartition): PartitionId {
    const { id, partitions } = this.topic(topic);
    if (partition >= partitions) throw new LogError(`Topic ${topic} has no partition ${partition}`);
    return [id, partition];
  }

  extent(id: PartitionId): Extent {
    return this.extents.get(id) ?? EMPTY_EXTENT;
  }

  /** The first batch that ends above `offset`. */
  batchAt(id: PartitionId, offset: number): Buffer | undefined {
    const range = { start: [...id, offset + 1], end: [...id, Number.POSITIVE_INFINITY], limit: 1 };
    for (const { value } of this.batches.getRange(range)) return value;
    return undefined;
  }

  /** Within `write`: stores the batch and gives its first offset and the one after its last. */
  append(batch: OutgoingBatch): { first: number; next: number } {
    const id = this.idOf(batch);
    const extent = this.extent(id);
    batch.bytes.writeBigInt64BE(BigInt(extent.end), BATCH.baseOffset);
    batch.bytes.writeBigInt64BE(BigInt(Date.now()), WRITTEN_AT);
    const next = readBatch(batch.bytes, 0).nextOffset;
    this.batches.putSync([...id, next], batch.bytes);
    this.extents.putSync(id, { ...extent, end: next, bytes: extent.bytes + batch.bytes.length });
    return { first: extent.end, next };
  }

  /** Within `write`: deletes the leading batches for which `isOld` holds. */
  truncate(id: PartitionId, isOld: (batch: Buffer, nextOffset: number) => boolean): void {
    let { start, bytes } = this.extent(id);
    for (let batch = this.batchAt(id, start); batch; batch = this.batchAt(id, start)) {
      const { nextOffset } = readBatch(batch, 0);
      if (!isOld(batch, nextOffset)) break;
      this.batches.removeSync([...id, nextOffset]);
      start = nextOffset;
      bytes -= batch.length;
    }
    this.extents.putSync(id, { ...this.extent(id), start, bytes });
  }

  close(): Promise<void> {
    return this.root.close();
  }
}
