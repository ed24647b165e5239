import { describe, expect, test } from "vitest";
import {
  type Log,
  LogError,
  OffsetOutOfRangeError,
  type PartitionReader,
  TopicReplacedError,
} from "../../src/log/log.ts";
import { batchesOf, readRecords } from "../../src/log/records.ts";
import {
  batchOf,
  eventually,
  newGroup,
  newTopic,
  positionAt,
  recordsIn,
  settle,
  uniqueName,
  valuesIn,
} from "./contract-support.ts";

function failureOf(reader: PartitionReader) {
  try {
    while (reader.take());
    return undefined;
  } catch (error) {
    return error;
  }
}

/** What every `Log` must do. `open` gives a log that closes when the test ends. */
export function describeLogContract(open: () => Promise<Log>) {
  describe("topics", () => {
    test("are created once, described, listed and deleted", async () => {
      const log = await open();
      const name = uniqueName();
      const spec = {
        name,
        partitions: 3,
        replicas: "durable",
        cleanupPolicy: "compact,delete",
        retentionMs: 9e9,
      } as const;
      expect(await log.describeTopic(name)).toBeUndefined();
      expect([await log.createTopic(spec), await log.createTopic({ ...spec, partitions: 5 })]).toEqual([true, false]);
      const info = await log.describeTopic(name);
      expect(info).toMatchObject({ name, partitions: 3, replicas: 1 });
      expect(await log.listTopics()).toContainEqual(info);
      expect(await log.topicConfig(name)).toMatchObject({ cleanupPolicy: "compact,delete", retentionMs: 9e9 });
      await log.alterTopic(name, { retentionMs: -1, segmentBytes: 1 << 24 });
      expect(await log.topicConfig(name)).toMatchObject({ cleanupPolicy: "compact,delete", retentionMs: -1 });
      expect(await log.offsets(name)).toEqual(Array(3).fill({ start: 0, stable: 0, end: 0 }));
      await log.deleteTopic(name);
      await log.deleteTopic(name);
      expect(await log.describeTopic(name)).toBeUndefined();
    });

    test("are known by their id to a reader that starts from a committed position", async () => {
      const log = await open();
      const { groupId, input, join } = await newGroup(log);
      await log.append([batchOf(input, 0, "old")]);
      const reader = log.read({ topic: input, partition: 0 }, 0, () => {});
      await eventually(() => reader.take()).toBeDefined();
      const position = { ...positionAt(input, 1), metadata: "progress", lineage: reader.lineage };
      reader.close();
      expect(position.lineage?.topicId).toBe((await log.describeTopic(input))?.id);
      const member = join();
      await member.sync();
      await member.commit([position]);
      await eventually(() => log.committedPositions(groupId)).toEqual([position]);

      await log.deleteTopic(input);
      await log.createTopic({ name: input, partitions: 1, cleanupPolicy: "delete" });
      await log.append([batchOf(input, 0, "new", "newer")]);
      const resumed = log.read(position, position.offset, () => {}, position.lineage);
      await eventually(() => failureOf(resumed)).toBeInstanceOf(TopicReplacedError);
      resumed.close();
    });

    test("start empty and with a new id when created again", async () => {
      const log = await open();
      const name = await newTopic(log);
      await log.append([batchOf(name, 0, "old", "older")]);
      const before = await log.describeTopic(name);
      await log.deleteTopic(name);
      await log.createTopic({ name, partitions: 2, cleanupPolicy: "delete" });
      expect((await log.describeTopic(name))?.id).not.toBe(before?.id);
      expect(await log.append([batchOf(name, 0, "new"), batchOf(name, 1, "newer")])).toEqual([0, 0]);
      expect(await valuesIn(log, name)).toEqual(["new"]);
    });

    test("that are missing are named in the error", async () => {
      const log = await open();
      const [name, existing] = [uniqueName(), await newTopic(log)];
      const calls = [log.offsets(name), log.ends(name), log.topicConfig(name), log.append([batchOf(name, 0, "x")])];
      const outcomes = await Promise.allSettled([...calls, log.append([batchOf(existing, 7, "x")])]);
      expect(
        outcomes.map((outcome) => outcome.status === "rejected" && outcome.reason instanceof LogError),
      ).not.toContain(false);
      for (const call of calls) await expect(call).rejects.toThrow(name);
      expect(await log.describeTopic(name)).toBeUndefined();
    });
  });

  describe("records", () => {
    test("come back with their keys, values, timestamps and headers", async () => {
      const log = await open();
      const topic = await newTopic(log);
      const now = Date.now();
      const headers = [
        { key: "é", value: Buffer.from("h") },
        { key: "none", value: null },
      ];
      const records = [
        { key: Buffer.from("k"), value: Buffer.alloc(20_000, 7), timestamp: now, headers },
        { key: null, value: Buffer.alloc(0), timestamp: now - 5000, headers: [] },
        { key: Buffer.alloc(4), value: null, timestamp: now + 86_400_000, headers: [] },
      ];
      await log.append(batchesOf(records.map((record) => ({ ...record, topic, partition: 0 }))));
      expect(await recordsIn(log, topic)).toEqual(records.map((record, offset) => ({ ...record, offset })));
    });

    test("keep call order in each partition", async () => {
      const log = await open();
      const topic = await newTopic(log, 2);
      const numbers = Array.from({ length: 40 }, (_, index) => index);
      const appends = numbers.map((n) => log.append([batchOf(topic, 0, `${n}`), batchOf(topic, 1, "a", "b")]));
      expect(await Promise.all(appends)).toEqual(numbers.map((n) => [n, 2 * n]));
      expect(await valuesIn(log, topic)).toEqual(numbers.map(String));
    });

    test("reach many readers, from the same and from different offsets", async () => {
      const log = await open();
      const topic = await newTopic(log);
      const values = Array.from({ length: 30 }, (_, index) => `${index}`);
      await log.append([batchOf(topic, 0, ...values.slice(0, 15)), batchOf(topic, 0, ...values.slice(15))]);
      expect(await log.ends(topic)).toEqual([values.length]);
      const starts = [0, 0, 0, ...values.keys()];
      const read = await Promise.all(starts.map((from) => valuesIn(log, topic, 0, from)));
      expect(read).toEqual(starts.map((from) => values.slice(from)));
    });

    test("arrive whole from a backlog larger than any buffer", async () => {
      const log = await open();
      const topic = await newTopic(log);
      const values = Array.from({ length: 24 }, (_, index) => `${index}`.padEnd(100_000 + index * 31_000));
      await log.append(values.map((value) => batchOf(topic, 0, value)));
      const digest = (value: string) => [value.trim(), value.length];
      expect((await valuesIn(log, topic)).map(digest)).toEqual(values.map(digest));
    });

    test("wake a reader that waits at the end", async () => {
      const log = await open();
      const topic = await newTopic(log);
      const records = readRecords(log, { topic, partition: 0 }, { from: 0, to: 2 });
      for (const value of ["first", "second"]) {
        const [next] = await Promise.all([records.next(), log.append([batchOf(topic, 0, value)])]);
        expect(String(next.value?.value)).toBe(value);
      }
      await records.return(undefined);
    });

    test("that were purged or never written are out of range", async () => {
      const log = await open();
      const partition = { topic: await newTopic(log), partition: 0 };
      await log.append([batchOf(partition.topic, 0, "a", "b"), batchOf(partition.topic, 0, "c")]);
      await log.purge(partition, 2);
      expect(await log.offsets(partition.topic)).toEqual([{ start: 2, stable: 3, end: 3 }]);
      expect(await valuesIn(log, partition.topic, 0, 2)).toEqual(["c"]);
      for (const offset of [1, 9]) {
        const reader = log.read(partition, offset, () => {});
        await eventually(() => failureOf(reader)).toBeInstanceOf(OffsetOutOfRangeError);
        reader.close();
      }
    });

    test("of a deleted topic end in an error", async () => {
      const log = await open();
      const topic = await newTopic(log);
      const reader = log.read({ topic, partition: 0 }, 0, () => {});
      await log.deleteTopic(topic);
      await eventually(() => failureOf(reader)).toBeInstanceOf(LogError);
      reader.close();
    });
  });

  describe("groups", () => {
    test.each([true, false])("commit batches with positions (exactly once: %s)", async (exactlyOnce) => {
      const log = await open();
      const { groupId, input, output, join } = await newGroup(log, 2);
      const member = join({ exactlyOnce });
      expect(member.mustSync).toBe(true);
      expect(await member.sync()).toMatchObject({ taskIds: ["task-0", "task-1"], positions: [] });
      expect(member.mustSync).toBe(false);

      member.send(batchOf(output, 0, "a", "b"));
      member.send(batchOf(output, 1, "c"));
      member.send(batchOf(output, 0, "d"));
      await member.ready();
      const ends = await member.commit([positionAt(input, 3)]);
      expect(ends.toSorted((a, b) => a.partition - b.partition)).toEqual([
        { topic: output, partition: 0, offset: 3 },
        { topic: output, partition: 1, offset: 1 },
      ]);
      const last = { ...positionAt(input, 5), metadata: "progress é" };
      expect(await member.commit([last])).toEqual([]);
      expect(await valuesIn(log, output)).toEqual(["a", "b", "d"]);
      await eventually(() => log.committedPositions(groupId)).toEqual([last]);

      await member.leave();
      expect((await join({ exactlyOnce }).sync()).positions).toEqual([last]);
    });

    test("show nothing of a transaction that its member left", async () => {
      const log = await open();
      const { input, output, join } = await newGroup(log);
      const first = join();
      await first.sync();
      first.send(batchOf(output, 0, "kept"));
      await first.commit([positionAt(input, 1)]);
      first.send(batchOf(output, 0, "dropped"));
      await first.ready();
      await first.leave();

      const second = join();
      expect((await second.sync()).positions).toEqual([positionAt(input, 1)]);
      second.send(batchOf(output, 0, "again"));
      await second.commit([positionAt(input, 2)]);
      expect(await valuesIn(log, output)).toEqual(["kept", "again"]);
    });

    test("share tasks evenly among workers", async () => {
      const log = await open();
      const { tasks, join } = await newGroup(log, 4);
      const shares = await settle(
        [0, 1].map((workerIndex) => join({ workerIndex, workerCount: 2 })),
        4,
      );
      expect(shares.map((share) => share?.length)).toEqual([2, 2]);
      expect(shares.flat().sort()).toEqual(tasks.map(({ id }) => id));
    });

    test("are listed, and deleted with their positions", async () => {
      const log = await open();
      const { groupId, input, join } = await newGroup(log);
      expect(await log.committedPositions(groupId)).toEqual([]);
      const member = join();
      await member.sync();
      await member.commit([positionAt(input, 1)]);
      await eventually(() => log.committedPositions(groupId)).toHaveLength(1);
      await member.leave();
      expect(await log.listGroups()).toContain(groupId);
      await log.deleteGroup(groupId);
      await log.deleteGroup(groupId);
      expect(await log.listGroups()).not.toContain(groupId);
      expect(await log.committedPositions(groupId)).toEqual([]);
    });
  });
}
