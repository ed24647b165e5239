import { setTimeout as sleep } from "node:timers/promises";
import { RecordCursor } from "../../src/log/record-cursor.ts";
import { readBatches } from "../../src/log/records.ts";
import { jobOf, resultOf } from "../compare.ts";
import { startFreshet } from "../engines/freshet.ts";
import type { Job } from "../engines/job.ts";
import { filter } from "../queries/page-views.ts";
import { percentile, perWallSecond } from "../results.ts";
import { Progress } from "../stopwatch.ts";
import { createTopic, withTrial } from "../testbed.ts";
import { whileFlowing } from "./flow.ts";
import type { Measure } from "./measure.ts";

const WARM_UP_MS = 3000;

/** The ages on arrival, sorted, of all results that were produced in the span of time after the warm-up. */
async function latenciesMs({ log, options, outputTopic: topic }: Job): Promise<Uint32Array> {
  const fromMs = Date.now() + WARM_UP_MS;
  const toMs = fromMs + 1000 * options.seconds;
  const signal = AbortSignal.timeout(toMs - Date.now() + 1000 * options.timeoutSeconds);
  const ages: number[] = [];
  const follow = async (partition: number): Promise<void> => {
    const cursor = new RecordCursor();
    for await (const batch of readBatches(log, { topic, partition }, { from: 0, signal })) {
      const nowMs = Date.now();
      for (cursor.open(batch); cursor.next(); ) {
        if (cursor.timestamp >= toMs) return;
        if (cursor.timestamp >= fromMs) ages.push(nowMs - cursor.timestamp);
      }
    }
    throw new Error("The results did not arrive in time");
  };
  await Promise.all(Array.from({ length: options.partitions }, (_, partition) => follow(partition)));
  return Uint32Array.from(ages).sort();
}

/** From producing a record to reading its committed result, at half of the rate that a backlog is read at. */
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
    const ages = await whileFlowing(trial, { topic, keys, recordsPerSecond }, () => latenciesMs(job));
    const [p50Ms, p99Ms, maxMs] = [50, 99, 100].map((percent) => percentile(ages, percent));
    return { query: filter.name, commitMs, recordsPerSecond, results: ages.length, p50Ms, p99Ms, maxMs };
  });
};
