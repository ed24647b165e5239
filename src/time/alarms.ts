import { setTimeout as sleep } from "node:timers/promises";
import { endsOf, pollUntil, standings } from "./progress.ts";
import type { Alarm, TimedFeed, TimedTask } from "./timed-task.ts";
import type { Reading } from "./upstream.ts";
import { Lookout, upstreamsOfTasks, type Watch } from "./watch.ts";

/** The wall clock can be set, so no sleep relies on it for longer. */
const LONGEST_SLEEP_MS = 60_000;
/** An upstream query that needs longer than this for what it has at hand has a backlog. */
const CATCH_UP_MS = 1000;
const LOOK_AGAIN_MS = 100;

/** Since when a task has stood at `position`, the sum of its offsets, and whether it was just seen to have no backlog. */
type Silence = { position: number; sinceMs: number; hasNoBacklog: boolean };

const eventFeeds = ({ feeds }: TimedTask): TimedFeed[] => feeds.filter(({ isLookup }) => !isLookup);

/**
 * Rings operators' alarms by the wall clock.
 *
 * Invariant: an alarm with `idleMs` rings only right after a look at the log has shown that its task, and every query
 * that feeds it, has no events left. A task that is merely behind must not close windows that its backlog belongs in.
 */
export class Alarms {
  private readonly lookout: Lookout;
  private readonly silences = new WeakMap<TimedTask, Silence>();

  constructor(private readonly watch: Watch) {
    this.lookout = new Lookout(watch.wake);
  }

  get isLooking(): boolean {
    return this.lookout.isAsking;
  }

  /** By the wall clock, since when the task has had no event. */
  silentSinceMs(task: TimedTask, nowMs: number): number {
    const position = eventFeeds(task).reduce((sum, feed) => sum + feed.position, 0);
    let silence = this.silences.get(task);
    if (silence?.position !== position) {
      silence = { position, sinceMs: nowMs, hasNoBacklog: false };
      this.silences.set(task, silence);
    }
    return silence.sinceMs;
  }

  /** Call between slices. Gives the longest that the caller may sleep. */
  ring(tasks: readonly TimedTask[]): number {
    const nowMs = this.watch.wallClock.nowMs();
    const doubtful = new Set<TimedTask>();
    let sleepMs = Number.POSITIVE_INFINITY;
    for (const task of tasks) {
      for (const alarm of task.alarms) {
        // What one alarm set off must be done before the next, which may take its output for late.
        if (task.isBusy) break;
        const isDue = this.dueAtMs(alarm, task, nowMs) <= nowMs;
        if (isDue && alarm.idleMs !== undefined && !this.silences.get(task)?.hasNoBacklog) {
          doubtful.add(task);
          continue;
        }
        if (isDue) alarm.ring(nowMs);
        const dueAtMs = this.dueAtMs(alarm, task, nowMs);
        if (Number.isFinite(dueAtMs)) sleepMs = Math.min(sleepMs, dueAtMs - nowMs, LONGEST_SLEEP_MS);
      }
      const silence = this.silences.get(task);
      if (task.isBusy) sleepMs = 0;
      else if (silence) silence.hasNoBacklog = false;
    }
    if (this.lookout.isFree() && doubtful.size > 0) this.lookout.ask(this.look([...doubtful]));
    return sleepMs;
  }

  private dueAtMs({ dueAtMs, idleMs }: Alarm, task: TimedTask, nowMs: number): number {
    return idleMs === undefined ? dueAtMs() : Math.max(dueAtMs(), this.silentSinceMs(task, nowMs) + idleMs);
  }

  private async look(tasks: readonly TimedTask[]): Promise<void> {
    const { log, signal } = this.watch;
    const silences = tasks.map((task) => this.silences.get(task) as Silence);
    if (await this.haveCaughtUp(upstreamsOfTasks(tasks, false, this.watch).flatMap(({ readings }) => readings))) {
      const ends = await endsOf(
        log,
        tasks.flatMap(eventFeeds).map(({ topic }) => topic),
      );
      const isRead = ({ topic, partition, position }: TimedFeed): boolean =>
        position >= (ends.get(topic)?.[partition] ?? 0);
      for (const [index, task] of tasks.entries()) silences[index].hasNoBacklog = eventFeeds(task).every(isRead);
    }
    if (!silences.some(({ hasNoBacklog }) => hasNoBacklog)) await sleep(LOOK_AGAIN_MS, undefined, { signal });
  }

  /** Whether each reading, writers first, soon commits all that its topics hold. */
  private async haveCaughtUp(readings: readonly Reading[]): Promise<boolean> {
    const { log, signal } = this.watch;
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
