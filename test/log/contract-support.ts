import { randomUUID } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import type { GroupMember, GroupOptions, Log } from "../../src/log/log.ts";
import { batchesOf, readRecords } from "../../src/log/records.ts";

export const uniqueName = () => `test-${randomUUID()}`;

export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 60_000, interval: 20 });

export async function newTopic(log: Log, partitions = 1) {
  const name = uniqueName();
  await log.createTopic({ name, partitions, cleanupPolicy: "delete" });
  return name;
}

export function batchOf(topic: string, partition: number, ...values: string[]) {
  const timestamp = Date.now();
  return batchesOf(values.map((value) => ({ topic, partition, key: null, value: Buffer.from(value), timestamp })))[0];
}

/** The committed records up to the partition's present end, which waits for any open transaction. */
export async function recordsIn(log: Log, topic: string, partition = 0, from = 0) {
  const to = (await log.offsets(topic))[partition].end;
  const records = [];
  for await (const record of readRecords(log, { topic, partition }, { from, to })) records.push(record);
  return records;
}

export async function valuesIn(...args: Parameters<typeof recordsIn>) {
  return (await recordsIn(...args)).map(({ value }) => String(value));
}

export const positionAt = (topic: string, offset: number, partition = 0) => ({
  topic,
  partition,
  offset,
  metadata: "",
});

/** A new group with one task per partition of a new input topic, and an output topic. */
export async function newGroup(log: Log, partitions = 1) {
  const [input, output] = await Promise.all([newTopic(log, partitions), newTopic(log, partitions)]);
  const groupId = uniqueName();
  const tasks = Array.from({ length: partitions }, (_, partition) => ({
    id: `task-${partition}`,
    inputs: [{ topic: input, partition }],
  }));
  const join = (options: Partial<GroupOptions> = {}, through = log) => {
    const usual = { groupId, serverId: "a", workerIndex: 0, workerCount: 1, tasks, exactlyOnce: true };
    const member = through.joinGroup({ ...usual, tasksWithState: () => [], wake() {}, ...options });
    onTestFinished(() => member.leave());
    return member;
  };
  return { groupId, input, output, tasks, join };
}

/** Syncs each member whenever it must, until all agree. Gives their tasks. */
export async function settle(members: GroupMember[], taskCount: number) {
  const shares: (readonly string[] | undefined)[] = members.map(() => undefined);
  const syncing = new Set<GroupMember>();
  const failures: unknown[] = [];
  await eventually(() => {
    members.forEach((member, index) => {
      if (!member.mustSync || syncing.has(member)) return;
      syncing.add(member);
      member.sync().then(
        ({ taskIds }) => {
          shares[index] = taskIds;
          syncing.delete(member);
        },
        (error) => failures.push(error),
      );
    });
    return failures.length > 0 || (syncing.size === 0 && shares.flatMap((ids) => ids ?? []).length === taskCount);
  }).toBe(true);
  if (failures.length > 0) throw failures[0];
  return shares;
}
