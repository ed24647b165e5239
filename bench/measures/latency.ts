import { setTimeout as sleep } from "node:timers/promises";
import { release } from "../../src/bytes/buffer-pool.ts";
import type { TopicPartition } from "../../src/log/log.ts";
import { RecordCursor } from "../../src/log/record-cursor.ts";
import { readBatches } from "../../src/log/records.ts";
import { jobOf, resultOf } from "../compare.ts";
import { startFreshet } from "../engines/freshet.ts";
import type { Job } from "../engines/job.ts";
import { filter } from "../queries/page-views.ts";
import { perWallSecond } from "../results.ts";
import { Progress } from "../stopwatch.ts";
import { createTopic, withTrial } from "../testbed.ts";
import { whileFlowing } from "./flow.ts";
import type { Measure } from "./measure.ts";

const WARM_UP_MS = 3000;

const total = (counts: Uint32Array): number => counts.reduce((sum, count) => sum + count, 0);

/**
 * How many of the records that were produced after the warm-up arrived at each age in milliseconds. It makes no garbage,
 * since a pause to collect that would pass for latency.
 */
async function agesMs({ log, options }: Job, partitions: readonly TopicPartition[]): Promise<Uint32Array> {
  const fromMs = Date.now() + WARM_UP_MS;
  const toMs = fromMs + 1000 * options.seconds;
  const signal = AbortSignal.timeout(toMs - Date.now() + 1000 * options.timeoutSeconds);
  const counts = new Uint32Array(toMs - fromMs + 1000 * options.timeoutSeconds + 1);
  const follow = async (partition: TopicPartition): Promise<void> => {
    const cursor = new RecordCursor();
    for await (const batch of readBatches(log, partition, { from: 0, signal })) {
      const nowMs = Date.now();
      for (cursor.open(batch); cursor.next(); ) {
        if (cursor.timestamp >= toMs) return;
        if (cursor.timestamp >= fromMs) counts[nowMs - cursor.timestamp]++;
      }
      release(batch.records);
    }
    throw new Error("The results did not arrive in time");
  };
  await Promise.all(partitions.map(follow));
  return counts;
}

function percentileMs(counts: Uint32Array, percent: number): number {
  let ageMs = -1;
  for (let left = Math.ceil((total(counts) * percent) / 100); left > 0; ) left -= counts[++ageMs];
  return ageMs;
}

/**
 * From producing a record to reading its committed result, at half of the rate that a backlog is read at. The broker's
 * own delay is from producing a record to reading it back from the input, and a result's way has two such trips.
 */
export const latency: Measure = async function* (testbed) {
  const {
    keys,
    commitMs: [commitMs],
  } = testbed.options;
  const full = await resultOf(
    { ...testbed, options: { ...testbed.options, runs: 1, commitMs: [commitMs] } },
    filter,
    "freshet",
  );
  const recordsPerSecond = Math.round(perWallSecond(full) / 2);
  yield await withTrial(testbed, commitMs, async (trial) => {
    const topic = await createTopic(trial, `${trial.id}-views`);
    const job = await jobOf(trial, filter, [topic]);
    const server = await startFreshet(job);
    // A trickle first, so that the load does not pile up while the query starts.
    await whileFlowing(trial, { topic, keys, recordsPerSecond: 1000 }, async () => {
      await server.until("commit", async () => (await new Progress(trial).committed(topic)) > 0);
      await sleep(WARM_UP_MS / 3);
    });
    const outputs = Array.from({ length: trial.options.partitions }, (_, partition) => ({
      topic: job.outputTopic,
      partition,
    }));
    const [ages, inputAges] = await whileFlowing(trial, { topic, keys, recordsPerSecond }, () =>
      Promise.all([agesMs(job, outputs), agesMs(job, [{ topic, partition: 0 }])]),
    );
    const [brokerP50Ms, brokerP99Ms] = [50, 99].map((percent) => percentileMs(inputAges, percent));
    const [p50Ms, p99Ms, maxMs] = [50, 99, 100].map((percent) => percentileMs(ages, percent));
    return {
      query: filter.name,
      commitMs,
      recordsPerSecond,
      results: total(ages),
      p50Ms,
      p99Ms,
      maxMs,
      brokerP50Ms,
      brokerP99Ms,
    };
  });
};
