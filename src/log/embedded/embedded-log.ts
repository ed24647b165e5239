import { resolve } from "node:path";
import { BroadcastChannel } from "node:worker_threads";
import {
  type GroupMember,
  type GroupOptions,
  type Log,
  LogError,
  OffsetOutOfRangeError,
  type OutgoingBatch,
  type PartitionOffsets,
  type PartitionReader,
  type Position,
  type TopicConfig,
  type TopicInfo,
  type TopicPartition,
  type TopicSpec,
} from "../log.ts";
import { type RecordBatch, readBatch } from "../record-batch.ts";
import { type CleaningOptions, clean } from "./cleaner.ts";
import { EmbeddedMember } from "./member.ts";
import { Storage, type StoredTopic } from "./storage.ts";

const CLEAN_EVERY_MS = 15_000;
const MIN_DIRTY_BYTES = 1 << 20;

const infoOf = (name: string, { id, partitions }: StoredTopic): TopicInfo => ({
  name,
  id: `${id}`,
  partitions,
  replicas: 1,
});

/** Readers that keep up with a partition all want the same batch, and share one read of it. */
type TopicReaders = Readonly<{ listeners: Set<() => void>; lastRead: Map<string, RecordBatch | undefined> }>;

type Append = Readonly<{
  batches: readonly OutgoingBatch[];
  done(offsets: number[]): void;
  fail(error: unknown): void;
}>;

/** Topics in a local file. Only committed batches are ever stored, so readers need no filter. */
export class EmbeddedLog implements Log {
  readonly kind = "embedded";
  readonly clusterId: string;
  private readonly storage: Storage;
  /** Tells the other threads which topics have changed. */
  private readonly channel: BroadcastChannel;
  private readonly readers = new Map<string, TopicReaders>();
  private readonly closing = new AbortController();
  private readonly cleaningTimer = setInterval(() => this.cleanIfDue(), CLEAN_EVERY_MS).unref();
  private cleaning: Promise<void> | undefined;
  private appends: Append[] = [];

  constructor(directory: string, durable: boolean) {
    this.storage = new Storage(directory, durable);
    this.clusterId = String(this.storage.meta.get("clusterId"));
    this.channel = new BroadcastChannel(`freshet-log:${resolve(directory)}`);
    this.channel.onmessage = (message) => this.wakeReaders((message as { data: string[] }).data);
  }

  async listTopics(): Promise<TopicInfo[]> {
    return [...this.storage.refresh().topics.getRange()].map(({ key, value }) => infoOf(key, value));
  }

  async describeTopic(name: string): Promise<TopicInfo | undefined> {
    const topic = this.storage.refresh().topics.get(name);
    return topic && infoOf(name, topic);
  }

  async topicConfig(name: string): Promise<TopicConfig> {
    const { cleanupPolicy, retentionMs } = this.storage.refresh().topic(name);
    return { cleanupPolicy, retentionMs };
  }

  async createTopic({ name, partitions, cleanupPolicy, retentionMs = -1 }: TopicSpec): Promise<boolean> {
    const { meta, topics } = this.storage;
    return this.storage.write(() => {
      if (topics.get(name)) return false;
      const id = Number(meta.get("lastTopicId") ?? 0) + 1;
      meta.putSync("lastTopicId", id);
      topics.putSync(name, { id, partitions, cleanupPolicy, retentionMs });
      return true;
    });
  }

  async deleteTopic(name: string): Promise<void> {
    const { topics, batches, extents, positions } = this.storage;
    this.storage.write(() => {
      const id = topics.get(name)?.id;
      if (id === undefined) return;
      topics.removeSync(name);
      for (const key of [...batches.getKeys({ start: [id], end: [id + 1] })]) batches.removeSync(key);
      for (const key of [...extents.getKeys({ start: [id], end: [id + 1] })]) extents.removeSync(key);
      for (const key of [...positions.getKeys()]) if (key[1] === name) positions.removeSync(key);
    });
    this.announce([name]);
  }

  async offsets(topic: string): Promise<PartitionOffsets[]> {
    const { id, partitions } = this.storage.refresh().topic(topic);
    return Array.from({ length: partitions }, (_, partition) => {
      const { start, end } = this.storage.extent([id, partition]);
      return { start, stable: end, end };
    });
  }

  async purge(partition: TopicPartition, offset: number): Promise<void> {
    this.storage.write(() => this.storage.truncate(this.storage.idOf(partition), (_, next) => next <= offset));
  }

  /** Appends made in one turn of the event loop share one transaction, and so one wait for the disk. */
  append(batches: readonly OutgoingBatch[]): Promise<number[]> {
    return new Promise((done, fail) => {
      for (const batch of batches) this.storage.refresh().idOf(batch);
      if (this.appends.push({ batches, done, fail }) === 1) setImmediate(() => this.writeAppends());
    });
  }

  read(partition: TopicPartition, fromOffset: number, wake: () => void): PartitionReader {
    const { storage } = this;
    const { topic } = partition;
    const topicId = storage.refresh().topics.get(topic)?.id;
    const readers = this.readers.get(topic) ?? { listeners: new Set(), lastRead: new Map() };
    const { listeners, lastRead } = readers;
    const listener = (): void => wake();
    listeners.add(listener);
    this.readers.set(topic, readers);
    const reader = {
      position: fromOffset,
      take(): RecordBatch | undefined {
        const id = storage.refresh().idOf(partition);
        if (id[0] !== topicId) throw new LogError(`Topic ${topic} was deleted and created again`);
        const { start, end } = storage.extent(id);
        if (reader.position < start || reader.position > end)
          throw new OffsetOutOfRangeError(partition, reader.position);
        if (reader.position === end) return undefined;
        const place = String(id);
        let batch = lastRead.get(place);
        if (batch?.firstOffset !== reader.position) {
          const bytes = storage.batchAt(id, reader.position);
          batch = bytes && readBatch(bytes, reader.position);
          if (listeners.size > 1) lastRead.set(place, batch);
        }
        reader.position = batch?.nextOffset ?? end;
        return batch;
      },
      close(): void {
        listeners.delete(listener);
        lastRead.clear();
      },
    };
    return reader;
  }

  joinGroup(options: GroupOptions): GroupMember {
    return new EmbeddedMember(this, options);
  }

  /** Gives the offset after each batch. */
  commit(groupId: string, batches: readonly OutgoingBatch[], positions: readonly Position[]): number[] {
    const ends = this.storage.write(() => {
      for (const { topic, partition, offset, metadata } of positions) {
        this.storage.positions.putSync([groupId, topic, partition], { offset, metadata });
      }
      return batches.map((batch) => this.storage.append(batch).next);
    });
    this.announce(batches.map(({ topic }) => topic));
    return ends;
  }

  async committedPositions(groupId: string): Promise<Position[]> {
    const stored = this.storage.refresh().positions.getRange({ start: [groupId], end: [groupId, "\uffff"] });
    return [...stored].map(({ key: [, topic, partition], value }) => ({ topic, partition, ...value }));
  }

  async listGroups(): Promise<string[]> {
    return [
      ...new Set(
        this.storage
          .refresh()
          .positions.getKeys()
          .map(([group]) => group),
      ),
    ];
  }

  async deleteGroup(groupId: string): Promise<void> {
    const committed = await this.committedPositions(groupId);
    this.storage.write(() => {
      for (const { topic, partition } of committed) this.storage.positions.removeSync([groupId, topic, partition]);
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
    this.writeAppends();
    this.channel.close();
    await this.storage.close();
  }

  private writeAppends(): void {
    const appends = this.appends.splice(0);
    if (appends.length === 0) return;
    try {
      const offsets = this.storage.write(() =>
        appends.map(({ batches }) => batches.map((batch) => this.storage.append(batch).first)),
      );
      this.announce(appends.flatMap(({ batches }) => batches.map(({ topic }) => topic)));
      for (const [index, { done }] of appends.entries()) done(offsets[index]);
    } catch (error) {
      for (const { fail } of appends) fail(error);
    }
  }

  private announce(topics: readonly string[]): void {
    const changed = [...new Set(topics)];
    if (changed.length > 0) this.channel.postMessage(changed);
    this.wakeReaders(changed);
  }

  private wakeReaders(topics: readonly string[]): void {
    for (const topic of topics) for (const wake of this.readers.get(topic)?.listeners ?? []) wake();
  }

  /** Every thread has this timer; the first to find the work due takes it. A pass that fails is made again later. */
  private cleanIfDue(): void {
    const nowMs = Date.now();
    const { meta } = this.storage.refresh();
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
