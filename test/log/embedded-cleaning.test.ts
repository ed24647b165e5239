import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openEmbeddedLog } from "../../src/log/embedded/embedded-log.ts";
import type { TopicSpec } from "../../src/log/log.ts";
import { batchesOf, readRecords } from "../../src/log/records.ts";
import { DAY_MS } from "../../src/types/time.ts";

async function topicWith(config: Pick<TopicSpec, "cleanupPolicy" | "retentionMs">) {
  const directory = mkdtempSync(join(tmpdir(), "freshet-"));
  const log = await openEmbeddedLog(directory, false);
  onTestFinished(() => log.close().then(() => rmSync(directory, { recursive: true })));
  await log.createTopic({ name: "t", partitions: 1, ...config });
  const partition = { topic: "t", partition: 0 };
  return {
    log,
    /** `a=1` is a record and `a` a tombstone. */
    write: (...records: string[]) =>
      log.append(
        batchesOf(
          records.map((record) => {
            const [key, value] = record.split("=").map((part) => Buffer.from(part));
            return { ...partition, key, value: value ?? null, timestamp: 0 };
          }),
        ),
      ),
    async cleaned(afterMs: number) {
      await log.clean({ nowMs: Date.now() + afterMs, minDirtyBytes: 0 });
      const [{ start, end }] = await log.offsets("t");
      const found = [];
      for await (const { offset, key, value } of readRecords(log, partition, { from: start, to: end }))
        found.push(`${offset}:${key}=${value}`);
      return found;
    },
  };
}

test("compaction keeps each key's last record at its offset", async () => {
  const { write, cleaned } = await topicWith({ cleanupPolicy: "compact" });
  await write("a=1", "b=1");
  await write("a=2", "c=1", "b=2");
  await write("c", "a=3");
  expect(await cleaned(0)).toEqual(["4:b=2", "5:c=null", "6:a=3"]);
});

test("a tombstone goes after a day, but not before every group has read it", async () => {
  const { log, write, cleaned } = await topicWith({ cleanupPolicy: "compact" });
  await write("a=1", "a", "b=1", "b", "c=1");
  log.commit("slow", [], [{ topic: "t", partition: 0, offset: 3, metadata: "" }]);
  expect(await cleaned(2 * DAY_MS)).toEqual(["3:b=null", "4:c=1"]);
});

test("retention counts from when a record was written, not from its timestamp", async () => {
  const { log, write, cleaned } = await topicWith({ cleanupPolicy: "delete", retentionMs: DAY_MS });
  await write("a=1", "a=2");
  expect(await cleaned(0)).toEqual(["0:a=1", "1:a=2"]);
  expect(await cleaned(2 * DAY_MS)).toEqual([]);
  expect(await log.offsets("t")).toEqual([{ start: 2, stable: 2, end: 2 }]);
});

test("with no retention given, nothing is ever deleted", async () => {
  const { write, cleaned } = await topicWith({ cleanupPolicy: "delete" });
  await write("a=1", "a=2");
  expect(await cleaned(10_000 * DAY_MS)).toEqual(["0:a=1", "1:a=2"]);
});
