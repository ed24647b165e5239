import type { Position, TopicPartition } from "../log.ts";
import { offsetFetchV7, type txnOffsetCommitV3 } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import { byTopic } from "./partitions.ts";

/** Who commits. The group's coordinator refuses a member that has been replaced or has missed a generation. */
export type Membership = Readonly<{ groupId: string; generation: number; memberId: string; instanceId: string }>;

export function committedTopics(positions: readonly Position[]): txnOffsetCommitV3.TxnOffsetCommitRequestTopic[] {
  return byTopic(positions, ({ partition, offset, metadata }) => ({
    partitionIndex: partition,
    committedOffset: BigInt(offset),
    committedLeaderEpoch: -1,
    committedMetadata: metadata,
  }));
}

/** All of a group's positions, or just those of `stable`, which fails while an open transaction could change one. */
export async function fetchPositions(
  cluster: Cluster,
  groupId: string,
  stable?: readonly TopicPartition[],
): Promise<Position[]> {
  const wanted = stable && byTopic(stable, ({ partition }) => partition);
  const topics = wanted?.map(({ name, partitions }) => ({ name, partitionIndexes: partitions })) ?? null;
  const send = cluster.coordinator("group", groupId, "lookup");
  const response = await send(offsetFetchV7.api, [{ groupId, topics }], stable !== undefined);
  return response.topics.flatMap(({ name, partitions }) =>
    partitions
      .filter(({ committedOffset }) => committedOffset >= 0n)
      .map(({ partitionIndex, committedOffset, metadata }) => ({
        topic: name,
        partition: partitionIndex,
        offset: Number(committedOffset),
        metadata: metadata ?? "",
      })),
  );
}
