import { release } from "../../bytes/buffer-pool.ts";
import type { Assignment, GroupMember, GroupOptions, OutgoingBatch, Position, TopicPartition } from "../log.ts";
import { murmur2 } from "../partitioner.ts";

/** What a member needs of the embedded log. */
export type Committer = Readonly<{
  committedPositions(groupId: string): Promise<Position[]>;
  commit(groupId: string, batches: readonly OutgoingBatch[], positions: readonly Position[]): number[];
}>;

/**
 * One process owns the log and its workers never change, so tasks are dealt out by a fixed rule, with no protocol.
 * A transaction stays in memory until it commits.
 */
export class EmbeddedMember implements GroupMember {
  mustSync = true;
  private batches: OutgoingBatch[] = [];

  constructor(
    private readonly log: Committer,
    private readonly options: GroupOptions,
  ) {}

  async sync(): Promise<Assignment> {
    const { groupId, tasks, workerIndex, workerCount } = this.options;
    const name = Buffer.from(groupId);
    const firstWorker = murmur2(name, name.length) >>> 0;
    const own = tasks.filter((_, index) => (firstWorker + index) % workerCount === workerIndex);
    this.mustSync = false;
    return { taskIds: own.map(({ id }) => id), positions: await this.log.committedPositions(groupId) };
  }

  send(batch: OutgoingBatch): void {
    this.batches.push(batch);
  }

  async ready(): Promise<void> {}

  async commit(positions: readonly Position[]): Promise<(TopicPartition & { offset: number })[]> {
    const batches = this.batches.splice(0);
    const ends = this.log.commit(this.options.groupId, batches, positions);
    for (const { bytes } of batches) release(bytes);
    const written = batches.map(({ topic, partition }, index) => ({ topic, partition, offset: ends[index] }));
    return [...new Map(written.map((end) => [`${end.partition}:${end.topic}`, end])).values()];
  }

  async leave(): Promise<void> {
    this.batches = [];
  }
}
