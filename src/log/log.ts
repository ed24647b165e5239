import type { RecordBatch } from "./record-batch.ts";

export type TopicPartition = Readonly<{ topic: string; partition: number }>;

/** `id` changes when a topic is deleted and created again. */
export type TopicInfo = Readonly<{ name: string; id: string; partitions: number; replicas: number }>;

export type CleanupPolicy = "delete" | "compact" | "compact,delete";

/** `retentionMs` is -1 for no limit. */
export type TopicConfig = Readonly<{ cleanupPolicy: CleanupPolicy; retentionMs: number }>;

export type TopicSpec = Readonly<{
  name: string;
  partitions: number;
  /** Absent: the broker's default. `durable`: that default, and at least 3 where there are 3 brokers. */
  replicas?: number | "durable";
  cleanupPolicy: CleanupPolicy;
  /** Absent: the log's default, which is no limit on the embedded log. */
  retentionMs?: number;
}>;

/** `start` ≤ `stable` ≤ `end`. Records from `stable` on may belong to a transaction that is still open. */
export type PartitionOffsets = Readonly<{ start: number; stable: number; end: number }>;

/** One uncompressed batch from `BatchWriter`. The log owns `bytes` from then on, and fills in the header. */
export type OutgoingBatch = TopicPartition & Readonly<{ bytes: Buffer }>;

/** The next offset to read, and the task's event-time progress as opaque text. */
export type Position = TopicPartition & Readonly<{ offset: number; metadata: string }>;

/** Committed records of one partition, in order. It reads a bounded amount ahead, and no further until that is taken. */
export interface PartitionReader {
  /** The offset after everything taken, past any markers, aborted batches and gaps. `take` may move it and return nothing. */
  readonly position: number;
  /** The next batch, if one is at hand; a caller may `release` its records when done.
   * Throws `OffsetOutOfRangeError`, or `LogError` if the topic is gone. */
  take(): RecordBatch | undefined;
  close(): void;
}

/** Partitions that one worker must process together. */
export type TaskSpec = Readonly<{ id: string; inputs: readonly TopicPartition[] }>;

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
  /** Called when `mustSync` turns true. */
  wake(): void;
}>;

/** `positions` are stable: no open transaction can still change them. A partition never committed has none. */
export type Assignment = Readonly<{ taskIds: readonly string[]; positions: readonly Position[] }>;

/**
 * One worker's part in one query: its share of the tasks, and its transaction.
 *
 * After any rejection the member is spent and its last commit may or may not have happened. The caller drops all
 * uncommitted work, leaves, joins again and starts from the positions it is then given.
 */
export interface GroupMember {
  /** True at first and whenever the group is sharing out tasks again. The caller commits, then calls `sync`. */
  readonly mustSync: boolean;
  sync(): Promise<Assignment>;
  /** Adds a batch to the open transaction, and opens one if need be. A failure surfaces in `ready` or `commit`. */
  send(batch: OutgoingBatch): void;
  /** Resolves when few enough bytes are unacknowledged to send more. */
  ready(): Promise<void>;
  /**
   * Makes the batches sent and `positions` (never empty) visible together, durably.
   * Returns, for each partition written, the offset after its last record.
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
  /** Resolves once the topic can be used; false if it already existed. */
  createTopic(spec: TopicSpec): Promise<boolean>;
  /** A missing topic is no error. */
  deleteTopic(name: string): Promise<void>;
  /** By partition, as of some moment after the call. */
  offsets(topic: string): Promise<PartitionOffsets[]>;
  /** Lets the log delete the records below `offset`. */
  purge(partition: TopicPartition, offset: number): Promise<void>;
  /** Writes outside any transaction, once each and in call order per partition. Gives the first offsets once durable. */
  append(batches: readonly OutgoingBatch[]): Promise<number[]>;
  /** `wake` is called when `take` may have something new to give or throw. */
  read(partition: TopicPartition, fromOffset: number, wake: () => void): PartitionReader;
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

export class OffsetOutOfRangeError extends LogError {
  constructor(
    readonly partition: TopicPartition,
    readonly offset: number,
  ) {
    super(`Topic ${partition.topic}, partition ${partition.partition}, no longer holds offset ${offset}`);
  }
}
