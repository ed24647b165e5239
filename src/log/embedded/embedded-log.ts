import { release } from "../../bytes/buffer-pool.ts";
import type {
  GroupMember,
  GroupOptions,
  Lineage,
  Log,
  OutgoingBatch,
  PartitionOffsets,
  PartitionReader,
  Position,
  TopicConfig,
  TopicInfo,
  TopicPartition,
  TopicSpec,
} from "../log.ts";
import { Announcements } from "./announcements.ts";
import { type CleaningOptions, clean } from "./cleaner.ts";
import { EmbeddedMember } from "./member.ts";
import { EmbeddedReader, type TopicReaders } from "./reader.ts";
import { Storage } from "./storage.ts";
import { nextNumber, type StoredTopic } from "./tables.ts";

const CLEAN_EVERY_MS = 15_000;
const MIN_DIRTY_BYTES = 1 << 20;

const infoOf = (name: string, { id, partitions }: StoredTopic): TopicInfo => ({
  name,
  id: `${id}`,
  partitions,
  replicas: 1,
});

type SharedWrite = Readonly<{
  topics: readonly string[];
  change(): unknown;
  done(result: unknown): void;
  fail(error: unknown): void;
}>;

/** Topics in local files. Only committed batches are ever stored, so readers need no filter. */
export class EmbeddedLog implements Log {
  readonly kind = "embedded";
  readonly clusterId: string;
  readonly storage: Storage;
  private readonly announcements: Announcements;
  private readonly readers = new Map<string, TopicReaders>();
  private readonly closing = new AbortController();
  private readonly cleaningTimer = setInterval(() => this.cleanIfDue(), CLEAN_EVERY_MS).unref();
  private cleaning: Promise<void> | undefined;
  private readonly sharedWrites: SharedWrite[] = [];

  constructor(directory: string, durable: boolean) {
    this.storage = new Storage(directory, durable);
    this.clusterId = String(this.storage.tables.meta.get("clusterId"));
    this.announcements = new Announcements(directory);
  }

  async listTopics(): Promise<TopicInfo[]> {
    return [...this.storage.refresh().tables.topics.getRange()].map(({ key, value }) => infoOf(key, value));
  }

  async describeTopic(name: string): Promise<TopicInfo | undefined> {
    const topic = this.storage.refresh().tables.topics.get(name);
    return topic && infoOf(name, topic);
  }

  async topicConfig(name: string): Promise<TopicConfig> {
    const { cleanupPolicy, retentionMs } = this.storage.refresh().topic(name);
    return { cleanupPolicy, retentionMs };
  }

  async alterTopic(name: string, changes: Partial<TopicConfig>): Promise<void> {
    this.storage.write(() => {
      const topic = this.storage.topic(name);
      const { cleanupPolicy = topic.cleanupPolicy, retentionMs = topic.retentionMs } = changes;
      this.storage.tables.topics.putSync(name, { ...topic, cleanupPolicy, retentionMs });
    });
  }

  async writeLimits(): Promise<undefined> {}

  async createTopic({ name, partitions, cleanupPolicy, retentionMs = -1 }: TopicSpec): Promise<boolean> {
    const { tables } = this.storage;
    return this.storage.write(() => {
      if (tables.topics.get(name)) return false;
      tables.topics.putSync(name, { id: nextNumber(tables, "lastTopicId"), partitions, cleanupPolicy, retentionMs });
      return true;
    });
  }

  async deleteTopic(name: string): Promise<void> {
    this.storage.write(() => this.storage.deleteTopic(name));
    this.announcements.announce([name]);
  }

  async offsets(topic: string): Promise<PartitionOffsets[]> {
    const { id, partitions } = this.storage.refresh().topic(topic);
    return Array.from({ length: partitions }, (_, partition) => {
      const { start, end } = this.storage.partitions.extent([id, partition]);
      return { start, stable: end, end };
    });
  }

  async ends(topic: string): Promise<number[]> {
    return (await this.offsets(topic)).map(({ end }) => end);
  }

  async offsetsSince(topic: string, timeMs: number): Promise<number[]> {
    const { storage } = this;
    const { id, partitions } = storage.refresh().topic(topic);
    return Array.from({ length: partitions }, (_, partition) => {
      const first = storage.read(() => storage.partitions.firstRecordSince([id, partition], timeMs));
      return first?.offset ?? storage.partitions.extent([id, partition]).end;
    });
  }

  async purge(partition: TopicPartition, offset: number): Promise<void> {
    this.storage.write(() => this.storage.partitions.truncate(this.storage.idOf(partition), offset));
  }

  async append(batches: readonly OutgoingBatch[]): Promise<number[]> {
    const { storage } = this;
    for (const batch of batches) storage.refresh().idOf(batch);
    const topics = batches.map(({ topic }) => topic);
    const offsets = await this.writeSoon(topics, () => batches.map((batch) => storage.append(batch).first));
    for (const { bytes } of batches) release(bytes);
    return offsets;
  }

  /** Changes asked for in one turn of the event loop share one transaction, and so one wait for the disk. */
  writeSoon<Result>(topics: readonly string[], change: () => Result): Promise<Result> {
    return new Promise((done, fail) => {
      if (this.sharedWrites.push({ topics, change, done, fail }) === 1) setImmediate(() => this.writeShared());
    });
  }

  read(partition: TopicPartition, fromOffset: number, wake: () => void, lineage?: Lineage): PartitionReader {
    const { topic } = partition;
    const readers: TopicReaders = this.readers.get(topic) ?? { open: new Set(), lastRead: new Map() };
    const unwatch = this.watch(topic, () => {
      reader.mayHaveMore = true;
      wake();
    });
    const close = (): void => {
      unwatch();
      readers.lastRead.clear();
      if (readers.open.delete(reader) && readers.open.size === 0) this.readers.delete(topic);
    };
    const reader = new EmbeddedReader(this.storage, partition, fromOffset, readers, close, lineage);
    readers.open.add(reader);
    this.readers.set(topic, readers);
    return reader;
  }

  /** Calls `wake` whenever the topic is written to or deleted, until the function that it gives is called. */
  watch(topic: string, wake: () => void): () => void {
    return this.announcements.listen(topic, wake);
  }

  async survivingOffset({ offset }: Position): Promise<number> {
    return offset;
  }

  joinGroup(options: GroupOptions): GroupMember {
    return new EmbeddedMember(this, options);
  }

  /** Gives the offset after each batch. */
  commit(groupId: string, batches: readonly OutgoingBatch[], positions: readonly Position[]): number[] {
    const ends = this.storage.write(() => {
      for (const { topic, partition, ...position } of positions) {
        this.storage.tables.positions.putSync([groupId, topic, partition], position);
      }
      return batches.map((batch) => this.storage.append(batch).next);
    });
    this.announcements.announce(batches.map(({ topic }) => topic));
    return ends;
  }

  async committedPositions(groupId: string): Promise<Position[]> {
    const stored = this.storage.refresh().tables.positions.getRange({ start: [groupId], end: [groupId, "\uffff"] });
    return [...stored].map(({ key: [, topic, partition], value }) => ({ topic, partition, ...value }));
  }

  async listGroups(): Promise<string[]> {
    return [
      ...new Set(
        this.storage
          .refresh()
          .tables.positions.getKeys()
          .map(([group]) => group),
      ),
    ];
  }

  async deleteGroup(groupId: string): Promise<void> {
    const committed = await this.committedPositions(groupId);
    this.storage.write(() => {
      for (const { topic, partition } of committed)
        this.storage.tables.positions.removeSync([groupId, topic, partition]);
    });
  }

  /** Applies retention and compaction now. */
  clean(options: CleaningOptions): Promise<void> {
    return clean(this.storage, options);
  }

  async close(): Promise<void> {
    clearInterval(this.cleaningTimer);
    this.closing.abort();
    await this.cleaning;
    this.writeShared();
    this.announcements.close();
    await this.storage.close();
  }

  private writeShared(): void {
    const writes = this.sharedWrites.splice(0);
    if (writes.length === 0) return;
    try {
      const results = this.storage.write(() => writes.map(({ change }) => change()));
      this.announcements.announce(writes.flatMap(({ topics }) => topics));
      for (const [index, { done }] of writes.entries()) done(results[index]);
    } catch (error) {
      for (const { fail } of writes) fail(error);
    }
  }

  /** Every thread has this timer; the first to find the work due takes it. A pass that fails is made again later. */
  private cleanIfDue(): void {
    this.announcements.closeUnheard();
    const nowMs = Date.now();
    const { meta } = this.storage.refresh().tables;
    if (this.cleaning || Math.abs(nowMs - Number(meta.get("cleanedAt") ?? 0)) < CLEAN_EVERY_MS - 1000) return;
    const pass = async (): Promise<void> => {
      this.storage.write(() => meta.putSync("cleanedAt", nowMs));
      await this.clean({ nowMs, minDirtyBytes: MIN_DIRTY_BYTES, signal: this.closing.signal });
    };
    this.cleaning = pass()
      .catch((error) => (this.closing.signal.aborted ? undefined : process.emitWarning(error)))
      .finally(() => {
        this.cleaning = undefined;
      });
  }
}

export async function openEmbeddedLog(directory: string, durable: boolean): Promise<EmbeddedLog> {
  return new EmbeddedLog(directory, durable);
}
