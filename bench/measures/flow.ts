import { setTimeout as sleep } from "node:timers/promises";
import { lease } from "../../src/bytes/buffer-pool.ts";
import { BATCH } from "../../src/log/record-batch.ts";
import { views } from "../inputs/page-views.ts";
import { InputProducer } from "../inputs/producer.ts";
import type { Testbed } from "../testbed.ts";

const TICK_MS = 10;
/** So many ticks are made beforehand and then repeated, which leaves the processors to the engine and the broker. */
const DISTINCT_TICKS = 100;

export type Flow = Readonly<{ topic: string; keys: number; recordsPerSecond: number }>;

/**
 * Produces page views at a steady rate while `observe` runs. Each carries the time at which it was due, so a producer
 * that falls behind adds to the latency instead of hiding it.
 */
export async function whileFlowing<T>({ log, options }: Testbed, flow: Flow, observe: () => Promise<T>): Promise<T> {
  const producer = new InputProducer(log, views, { records: 0, keys: flow.keys }, flow.topic, options.partitions);
  const ticks = Array.from({ length: DISTINCT_TICKS }, () => {
    for (let left = (flow.recordsPerSecond * TICK_MS) / 1000; left > 0; left--) {
      producer.add({ ...producer.nextRow(), timestamp: 0 });
    }
    return producer.takeBatches();
  });
  let isDone = false;
  const produce = async (): Promise<void> => {
    for (let tick = 0, dueMs = Date.now(); !isDone; ) {
      const due = [];
      for (; dueMs <= Date.now() && due.length < DISTINCT_TICKS; dueMs += TICK_MS) {
        for (const batch of ticks[tick++ % DISTINCT_TICKS]) {
          const bytes = lease(batch.bytes.length);
          batch.bytes.copy(bytes);
          for (const at of [BATCH.baseTimestamp, BATCH.maxTimestamp]) bytes.writeBigInt64BE(BigInt(dueMs), at);
          due.push({ ...batch, bytes });
        }
      }
      await log.append(due);
      if (dueMs > Date.now()) await sleep(dueMs - Date.now());
    }
  };
  const [observed] = await Promise.all([observe().finally(() => (isDone = true)), produce()]);
  return observed;
}
