import { setTimeout as sleep } from "node:timers/promises";
import type { Alarm } from "../dataflow/change.ts";
import type { WallClock } from "../dataflow/task-context.ts";
import type { Log } from "../log/log.ts";
import { endsOf, pollUntil, standings } from "./progress.ts";
import type { Task } from "./task.ts";
import type { Reading, Upstreams } from "./upstream.ts";

/** The wall clock can be set, so no sleep relies on it for longer. */
const LONGEST_SLEEP_MS = 60_000;
/** An upstream query that needs longer than this for what it has at hand has a backlog. */
const CATCH_UP_MS = 1000;
const LOOK_AGAIN_MS = 100;

export type AlarmOptions = Readonly<{
  log: Log;
  wallClock: WallClock;
  signal: AbortSignal;
  upstreams(): Upstreams;
  wake(): void;
}>;

/** Since when a task has stood at `position`, the sum of its offsets. */
type Lull = { position: number; sinceMs: number; isDrained: boolean };

const positionOf = ({ feeds }: Task): number => feeds.reduce((sum, { position }) => sum + position, 0);

/**
 * Rings operators' alarms by the wall clock.
 *
 * Invariant: an alarm with `idleMs` rings only right after a look at the log has shown that its task, and every query
 * that feeds it, has no input left.
 */
export class Alarms {
  isLooking = false;
  private readonly lulls = new WeakMap<Task, Lull>();
  private failure: { error: unknown } | undefined;

  constructor(private readonly options: AlarmOptions) {}

  /** Call between slices. Gives the longest that the caller may sleep. Throws what a look at the log failed with. */
  ring(tasks: readonly Task[]): number {
    if (this.failure) throw this.failure.error;
    const nowMs = this.options.wallClock.nowMs();
    const doubtful: Task[] = [];
    let sleepMs = Number.POSITIVE_INFINITY;
    for (const task of tasks) {
      // Inputs first: what one alarm emits can only bring a later one forward.
      for (const { alarm } of task.pipeline.operators) {
        if (alarm === undefined) continue;
        const isDue = this.dueAtMs(alarm, task, nowMs) <= nowMs;
        if (isDue && alarm.idleMs !== undefined && !this.lulls.get(task)?.isDrained) {
          doubtful.push(task);
          continue;
        }
        if (isDue) alarm.ring(nowMs);
        const dueAtMs = this.dueAtMs(alarm, task, nowMs);
        if (Number.isFinite(dueAtMs)) sleepMs = Math.min(sleepMs, dueAtMs - nowMs, LONGEST_SLEEP_MS);
      }
      const lull = this.lulls.get(task);
      if (lull) lull.isDrained = false;
    }
    if (doubtful.length > 0 && !this.isLooking) void this.look(doubtful);
    return sleepMs;
  }

  private dueAtMs({ dueAtMs, idleMs }: Alarm, task: Task, nowMs: number): number {
    if (idleMs === undefined) return dueAtMs();
    const position = positionOf(task);
    let lull = this.lulls.get(task);
    if (lull?.position !== position) {
      lull = { position, sinceMs: nowMs, isDrained: false };
      this.lulls.set(task, lull);
    }
    return Math.max(dueAtMs(), lull.sinceMs + idleMs);
  }

  private async look(tasks: readonly Task[]): Promise<void> {
    const { log, signal, upstreams, wake } = this.options;
    const lulls = tasks.map((task) => this.lulls.get(task) as Lull);
    const topics = [...new Set(tasks.flatMap(({ feeds }) => feeds.map(({ topic }) => topic)))];
    this.isLooking = true;
    try {
      if (await this.haveCaughtUp(topics.flatMap((topic) => upstreams().get(topic)?.readings ?? []))) {
        const ends = await endsOf(log, topics);
        for (const [index, { feeds }] of tasks.entries())
          lulls[index].isDrained = feeds.every(
            (feed) => feed.position >= (ends.get(feed.topic)?.[feed.partition].end ?? 0),
          );
      }
      if (!lulls.some(({ isDrained }) => isDrained)) await sleep(LOOK_AGAIN_MS, undefined, { signal });
    } catch (error) {
      this.failure = { error };
    }
    this.isLooking = false;
    wake();
  }

  /** Whether each reading, writers first, soon commits all that its topics hold. */
  private async haveCaughtUp(readings: readonly Reading[]): Promise<boolean> {
    const { log, signal } = this.options;
    for (const { groupId, topics } of readings) {
      const [ends, untilMs] = [await endsOf(log, topics), performance.now() + CATCH_UP_MS];
      let isBehind = true;
      await pollUntil(async () => {
        isBehind = (await standings(log, groupId, ends)).some((standing) => standing.isBehind);
        return !isBehind || performance.now() > untilMs;
      }, signal);
      if (isBehind) return false;
    }
    return true;
  }
}
