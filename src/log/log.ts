import type { RecordBatch } from "./record-batch.ts";

export type TopicPartition = Readonly<{ topic: string; partition: number }>;

/** `id` changes when a topic is deleted and created again. It is empty on a broker that has no topic ids. */
export type TopicInfo = Readonly<{ name: string; id: string; partitions: number; replicas: number }>;

export type CleanupPolicy = "delete" | "compact" | "compact,delete";

/** The settings of a topic that we rely on. A limit of -1 is none. A log leaves out the settings that it lacks. */
export type TopicConfig = Readonly<{
  cleanupPolicy: CleanupPolicy;
  retentionMs: number;
  /** Per partition. */
  retentionBytes?: number;
  /** How long compaction keeps a deletion. A copy of the topic that is older may have missed one. */
  tombstoneRetentionMs?: number;
  /** Purging and compaction free only whole segments. */
  segmentBytes?: number;
}>;

/** A setting that is absent gets the log's default. For `retentionMs` on the embedded log, that is no limit. */
export type TopicSpec = Partial<TopicConfig> &
  Readonly<{
    name: string;
    partitions: number;
    /** Absent: the broker's default. `durable`: that default, and at least 3 where there are 3 brokers. */
    replicas?: number | "durable";
    cleanupPolicy: CleanupPolicy;
  }>;

/** What a topic demands of each record. One record that breaks these would fail its whole transaction. */
export type WriteLimits = Readonly<{
  /** A batch up to this size is taken as it is. The log splits a larger one. */
  batchBytes: number;
  /** Whether a record that alone is larger than that can still be written, compressed. */
  fitsCompressed(record: Buffer): boolean;
  needsKey: boolean;
  /** How far a record's time may lie before and after the present. */
  maxPastMs: number;
  maxFutureMs: number;
}>;

/** `start` ≤ `stable` ≤ `end`. Records from `stable` on may belong to a transaction that is still open. */
export type PartitionOffsets = Readonly<{ start: number; stable: number; end: number }>;

/** One uncompressed batch from `BatchWriter`. The log owns `bytes` from then on, and fills in the header. */
export type OutgoingBatch = TopicPartition & Readonly<{ bytes: Buffer }>;

/**
 * Which history an offset belongs to. The same offset means another record once the topic has been created again, or
 * once a new leader has cut off the partition's end and written over it (KIP-320).
 */
export type Lineage = Readonly<{ topicId: string; leaderEpoch?: number }>;

/** An id that is unknown matches any. */
export const isSameTopic = (id: string | undefined, other: string | undefined): boolean =>
  !id || !other || id === other;

/** The next offset to read, and the task's event-time progress as opaque text. */
export type Position = TopicPartition & Readonly<{ offset: number; metadata: string; lineage?: Lineage }>;

/** Committed records of one partition, in order. It reads a bounded amount ahead, and no further until that is taken. */
export interface PartitionReader {
  /** The offset after everything taken, past any markers, aborted batches and gaps. `take` may move it and return nothing. */
  readonly position: number;
  /** Of the offsets up to `position`, once it is known. Store it with an offset, and give it back to `Log.read`. */
  readonly lineage?: Lineage;
  /** Where the committed records ended when the reader last heard, if that came at no cost. */
  readonly stableEnd?: number;
  /** What has kept the reader from records for some seconds: an outage, or another producer's open transaction. */
  readonly waitingFor?: string;
  /** The next batch, if one is at hand; a caller may `release` its records when done.
   * Throws `RecordsLostError`, or `LogError` if the topic is gone. */
  take(): RecordBatch | undefined;
  close(): void;
}

/** Partitions that one worker must process together. */
export type TaskSpec = Readonly<{ id: string; inputs: readonly TopicPartition[] }>;

/** A standby is a copy of a task's state, kept up to date on a server that does not run the task. */
export type StandbyOptions = Readonly<{
  /** Standbys for each task, as far as there are servers. */
  replicas: number;
  statefulTaskIds: readonly string[];
  /**
   * The tasks, running or standby, whose state this member has up to date and that are worth waiting for. Such a task
   * moves only to a server that has caught up. One with little state is left out, and moves at once.
   */
  warmTasks(): readonly string[];
}>;

export type GroupOptions = Readonly<{
  groupId: string;
  /** Unique in the cluster and stable across restarts, so that a restarted server fences its former self. */
  serverId: string;
  workerIndex: number;
  workerCount: number;
  tasks: readonly TaskSpec[];
  /** False only for `processing.guarantee=at_least_once`: batches are then visible before their positions commit. */
  exactlyOnce: boolean;
  /** Ids of the tasks whose state is on this server's disk. */
  tasksWithState(): readonly string[];
  /** Rises when the query's plan is replaced. While members differ, those with an older plan get no tasks. */
  planRevision?: number;
  /** Without this the member keeps no standbys, and takes a task without warming up first. */
  standbys?: StandbyOptions;
  /** Called when `mustSync` turns true. */
  wake(): void;
}>;

/** `positions` are stable: no open transaction can still change them. A partition never committed has none. */
export type Assignment = Readonly<{
  taskIds: readonly string[];
  positions: readonly Position[];
  /** Tasks whose changelogs the member is to follow. */
  standbyIds?: readonly string[];
}>;

/**
 * One worker's part in one query: its share of the tasks, and its transaction.
 *
 * After any rejection the member is spent and its last commit may or may not have happened. The caller drops all
 * uncommitted work, leaves, joins again and starts from the positions it is then given.
 */
export interface GroupMember {
  /** True at first and whenever the group is sharing out tasks again. The caller commits, then calls `sync`. */
  readonly mustSync: boolean;
  /** What has held up `sync`, `ready` or `commit` for some seconds. */
  readonly waitingFor?: string;
  sync(): Promise<Assignment>;
  /** Adds a batch to the open transaction, and opens one if need be. A failure surfaces in `ready` or `commit`. */
  send(batch: OutgoingBatch): void;
  /** Resolves when few enough bytes are unacknowledged to send more. */
  ready(): Promise<void>;
  /**
   * Makes the batches sent and `positions` (never empty) visible together, durably.
   * Returns, for each partition written, the offset after its last record. Batches that are sent meanwhile belong to the
   * next transaction, which must not be committed before this one.
   */
  commit(positions: readonly Position[]): Promise<(TopicPartition & { offset: number })[]>;
  /** Aborts any open transaction, gives up the tasks and makes a pending `sync` reject. Never rejects. */
  leave(): Promise<void>;
}

/** Topics of record batches: embedded, or Apache Kafka. Each thread opens its own. */
export interface Log {
  readonly kind: "embedded" | "kafka";
  readonly clusterId: string;
  listTopics(): Promise<TopicInfo[]>;
  describeTopic(name: string): Promise<TopicInfo | undefined>;
  topicConfig(name: string): Promise<TopicConfig>;
  /** Changes the given settings only. Those that the log lacks are passed over. */
  alterTopic(name: string, changes: Partial<TopicConfig>): Promise<void>;
  /** Nothing for a topic that takes any record. */
  writeLimits(name: string): Promise<WriteLimits | undefined>;
  /** Resolves once the topic can be used; false if it already existed. */
  createTopic(spec: TopicSpec): Promise<boolean>;
  /** A missing topic is no error. */
  deleteTopic(name: string): Promise<void>;
  /** By partition, as of some moment after the call. */
  offsets(topic: string): Promise<PartitionOffsets[]>;
  /** The `end` of `offsets`, which on Kafka takes half the requests. */
  ends(topic: string): Promise<number[]>;
  /** By partition, the offset of the first record dated `timeMs` or later, or else the end. */
  offsetsSince(topic: string, timeMs: number): Promise<number[]>;
  /** Lets the log delete the records below `offset`. */
  purge(partition: TopicPartition, offset: number): Promise<void>;
  /** Writes outside any transaction, once each and in call order per partition. Gives the first offsets once durable. */
  append(batches: readonly OutgoingBatch[]): Promise<number[]>;
  /** `wake` is called when `take` may have something new to give or throw. `lineage` is that of `fromOffset`. */
  read(partition: TopicPartition, fromOffset: number, wake: () => void, lineage?: Lineage): PartitionReader;
  /** The position's offset, or the lower one to which its partition has since been cut back. */
  survivingOffset(position: Position): Promise<number>;
  joinGroup(options: GroupOptions): GroupMember;
  /** The latest committed positions of any group, without waiting for open transactions. */
  committedPositions(groupId: string): Promise<Position[]>;
  listGroups(): Promise<string[]>;
  /** A missing group is no error. */
  deleteGroup(groupId: string): Promise<void>;
  close(): Promise<void>;
}

/** How to open a log, as data that can be sent to a worker thread. */
export type LogSettings =
  /** `durable` is false only for throwaway logs, such as a test's: nothing then waits for the disk. */
  | Readonly<{ kind: "embedded"; directory: string; durable: boolean }>
  /** `properties` are Kafka client settings under Java's names: `bootstrap.servers`, `security.protocol`, … */
  | Readonly<{ kind: "kafka"; properties: Readonly<Record<string, string>> }>;

/** A failure of the log, in words for users. */
export class LogError extends Error {}

/** The member lost its place in the group, or its transaction was fenced. Joining again is the whole remedy. */
export class FencedError extends LogError {}

/** One record that the topic does not take, even compressed. */
export class RecordTooLargeError extends LogError {}

/** A reader cannot go on from where it was. Trying again does not help. */
export class RecordsLostError extends LogError {}

export class OffsetOutOfRangeError extends RecordsLostError {
  constructor(
    readonly partition: TopicPartition,
    readonly offset: number,
  ) {
    super(`Topic ${partition.topic}, partition ${partition.partition}, no longer holds offset ${offset}`);
  }
}

export class TopicReplacedError extends RecordsLostError {
  constructor(readonly topic: string) {
    super(`Topic ${topic} was deleted and created again`);
  }
}

/** The records from `offset` on are not those that were read: a replica that lacked them became the leader. */
export class TruncatedError extends RecordsLostError {
  constructor(
    readonly partition: TopicPartition,
    readonly offset: number,
  ) {
    super(
      `Topic ${partition.topic}, partition ${partition.partition}, was cut back to offset ${offset} ` +
        "after later records had been read from it",
    );
  }
}
