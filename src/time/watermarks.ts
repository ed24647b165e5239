/**
 * Moves the watermarks of one stage's tasks.
 *
 * Several tasks write into each partition of a repartition topic, and one can be days ahead of another:
 *
 *     source partition 0 → task A, at 10:00, with a backlog ─┐
 *                                                            ├→ repartition partition → task C
 *     source partition 1 → task B, at 17:00 ─────────────────┘
 *
 * If B's rows moved C's clock to 17:00, all of A's would be late. So C's watermark is the time of the slowest task
 * upstream that still has input: 10:00. Rows that A wrote before then may still lie in the topic, so the watermark takes
 * effect only once C has read to where the topic ended when it asked. Once no task upstream has input left, nothing
 * older can come, and the watermark is the latest time that C had seen when it asked.
 *
 * A task upstream may also hold rows back, as EMIT FINAL does with an open window. The watermark stays behind those too.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { awaitReading, endsOf, type Standing, standings } from "./progress.ts";
import type { TimedTask } from "./timed-task.ts";
import { Lookout, upstreamsOfTasks, type Watch } from "./watch.ts";

/** How seldom a task asks again when all that keeps its watermark back is rows that a task upstream holds. */
const LONGEST_RETRY_MS = 2000;

const NEVER = Number.POSITIVE_INFINITY;

/** Time on trial may yet be taken back, so it promises nothing. */
const reachedMs = ({ progress }: Standing): number => (progress.trialCount > 0 ? -1 : progress.seenMs);

export class Watermarks {
  private readonly lookout: Lookout;
  private retryMs = 0;
  private retryAtMs = 0;

  constructor(private readonly watch: Watch) {
    this.lookout = new Lookout(watch.wake);
  }

  /** Call before and after each slice. Gives the longest that the caller may sleep. */
  attend(tasks: readonly TimedTask[]): number {
    // With two inputs, the watermark must wait for the queries that write them. If the query behind input A is a day
    // behind, input B alone would move the watermark on, and all of A would be late.
    const isMerging = tasks.some(({ feeds }) => feeds.filter(({ isLookup }) => !isLookup).length > 1);
    const isNeeded = upstreamsOfTasks(tasks, false, this.watch).some(({ isShuffled }) => isShuffled || isMerging);
    for (const { time } of tasks) {
      if (!isNeeded) time.raiseWatermark(NEVER, NEVER);
      else if (time.watermarkMs === NEVER) time.restartWatermark(time.seenMs);
    }
    if (!this.lookout.isFree()) return NEVER;
    const lags = (field: "watermarkMs" | "checkedMs"): boolean =>
      tasks.some(({ pendingWatermarks, time }) => (pendingWatermarks.at(-1) ?? time)[field] < time.seenMs);
    if (lags("checkedMs")) this.retryMs = this.retryAtMs = 0;
    else if (!lags("watermarkMs")) return NEVER;
    if (performance.now() < this.retryAtMs) return this.retryAtMs - performance.now();
    this.lookout.ask(this.ask(tasks));
    return NEVER;
  }

  private async ask(tasks: readonly TimedTask[]): Promise<void> {
    const { log, signal, intervalMs, upstreams, wake } = this.watch;
    const asked = tasks.map(({ time }) => ({ seenMs: time.seenMs, isOnTrial: time.trialCount > 0 }));
    let [slowestMs, heldFromMs] = [NEVER, NEVER];
    for (const reading of upstreamsOfTasks(tasks, false, this.watch).flatMap(({ readings }) => readings)) {
      // The time of a task that reads shuffled rows says nothing of what it has yet to read, so it is waited for.
      const now = reading.setsTime
        ? await standings(log, reading.groupId, await endsOf(log, reading.topics))
        : await awaitReading(log, reading, reading.awaitsWatermark && slowestMs === NEVER, signal, intervalMs);
      for (const standing of now) {
        if (standing.isBehind) slowestMs = Math.min(slowestMs, reachedMs(standing));
        if (reading.sharesClock)
          heldFromMs = Math.min(heldFromMs, standing.progress.heldFromMs[reading.output] ?? NEVER);
      }
    }
    const topics = tasks.flatMap(({ feeds }) => feeds.map(({ topic }) => topic));
    const ends = await endsOf(
      log,
      topics.filter((topic) => upstreams().has(topic)),
    );
    for (const [index, { time, pendingWatermarks }] of tasks.entries()) {
      if (asked[index].isOnTrial && time.seenMs < asked[index].seenMs) continue;
      const checkedMs = Number.isFinite(slowestMs) ? slowestMs : asked[index].seenMs;
      const watermarkMs = Math.min(checkedMs, heldFromMs);
      const last = pendingWatermarks.at(-1) ?? time;
      if (watermarkMs > last.watermarkMs || checkedMs > last.checkedMs)
        pendingWatermarks.push({ ends, watermarkMs, checkedMs });
    }
    this.retryMs = Math.min(LONGEST_RETRY_MS, Math.max(10, 2 * this.retryMs));
    this.retryAtMs = performance.now() + this.retryMs;
    wake();
    await sleep(intervalMs, undefined, { signal });
  }
}
