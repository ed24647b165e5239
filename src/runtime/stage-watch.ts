import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../log/log.ts";
import { awaitReading, endsOf, standings } from "./progress.ts";
import type { Task } from "./task.ts";
import type { Upstream, Upstreams } from "./upstream.ts";

export type WatchOptions = Readonly<{
  log: Log;
  groupId?: string;
  /** Only a stage with state cares about order and time. */
  isStateful: boolean;
  /** The least time between two looks at the upstream tasks' progress. */
  intervalMs: number;
  signal: AbortSignal;
  wake(): void;
}>;

/** Learns, off the hot path, how far the tasks of one stage may go: in their inputs, and in time. */
export class StageWatch {
  private isReleasing = false;
  private isGranting = false;
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly options: WatchOptions,
    public upstreams: Upstreams,
  ) {}

  /** Call before each slice. Throws what an earlier look at the log failed with. */
  attend(tasks: readonly Task[]): void {
    if (this.failure) throw this.failure.error;
    if (!this.options.isStateful || tasks.length === 0) return;
    // Beside another input, even an ordered one may be late: its writer can be far behind.
    const isMerging = tasks.some(({ feeds }) => feeds.filter(({ isLookup }) => !isLookup).length > 1);
    const isHeld = this.upstreamsOf(tasks, false).some(({ isShuffled }) => isShuffled || isMerging);
    for (const task of tasks) task.setHeld(isHeld);
    if (!this.isReleasing && tasks.some(({ wantsEnds }) => wantsEnds)) {
      this.isReleasing = true;
      this.inBackground(this.release(tasks), () => (this.isReleasing = false));
    }
    const wantsTime = ({ grants, progress }: Task): boolean =>
      (grants.at(-1)?.limitMs ?? progress.limitMs) < progress.seenMs;
    if (!this.isGranting && tasks.some(wantsTime)) {
      this.isGranting = true;
      this.inBackground(this.grant(tasks), () => (this.isGranting = false));
    }
  }

  private upstreamsOf(tasks: readonly Task[], isLookup: boolean): Upstream[] {
    const topics = new Set(
      tasks.flatMap(({ feeds }) => feeds.filter((feed) => feed.isLookup === isLookup).map(({ topic }) => topic)),
    );
    return [...topics].flatMap((topic) => this.upstreams.get(topic) ?? []);
  }

  private inBackground(work: Promise<void>, done: () => unknown): void {
    work
      .catch((error) => {
        this.failure = { error };
      })
      .finally(() => {
        done();
        this.options.wake();
      });
  }

  /** Releases the records written so far, once we know what was written before them, and derived from that. */
  private async release(tasks: readonly Task[]): Promise<void> {
    const { log, signal } = this.options;
    const feeds = tasks.flatMap((task) => task.feeds);
    const topics = feeds.map(({ topic }) => topic);
    const released = await endsOf(log, topics);
    for (const reading of this.upstreamsOf(tasks, true).flatMap(({ readings }) => readings)) {
      // A table that this very stage helps to derive cannot be waited for here.
      const isOwn =
        feeds.some(({ topic }) => reading.topics.includes(topic)) && reading.groupId === this.options.groupId;
      if (!isOwn) await awaitReading(log, reading, signal);
    }
    const known = await endsOf(log, topics);
    for (const feed of feeds) {
      feed.releasedEnd = released.get(feed.topic)?.[feed.partition].end ?? 0;
      feed.knownEnd = known.get(feed.topic)?.[feed.partition].end ?? 0;
    }
    for (const task of tasks) task.wantsEnds = false;
  }

  /**
   * Time may advance to that of the slowest upstream task that still has input, once all that those tasks have
   * written so far has arrived. If none has input left, it may advance to what was seen before we asked.
   */
  private async grant(tasks: readonly Task[]): Promise<void> {
    const { log, signal, intervalMs, wake } = this.options;
    const seen = tasks.map(({ seenMs }) => seenMs);
    let slowestMs = Number.POSITIVE_INFINITY;
    for (const reading of this.upstreamsOf(tasks, false).flatMap(({ readings }) => readings)) {
      if (!reading.setsTime) await awaitReading(log, reading, signal);
      else {
        const now = await standings(log, reading.groupId, await endsOf(log, reading.topics));
        for (const { isBehind, progress } of now) if (isBehind) slowestMs = Math.min(slowestMs, progress.seenMs);
      }
    }
    const derived = tasks
      .flatMap(({ feeds }) => feeds.map(({ topic }) => topic))
      .filter((topic) => this.upstreams.has(topic));
    const ends = await endsOf(log, derived);
    for (const [index, task] of tasks.entries()) {
      const limitMs = Number.isFinite(slowestMs) ? slowestMs : seen[index];
      if (limitMs > (task.grants.at(-1) ?? task.progress).limitMs) task.grants.push({ ends, limitMs });
    }
    wake();
    await sleep(intervalMs, undefined, { signal });
  }
}
