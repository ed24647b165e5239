import { awaitReading, type Ends, endsOf } from "./progress.ts";
import type { TimedFeed, TimedTask } from "./timed-task.ts";
import type { Reading } from "./upstream.ts";
import { Lookout, upstreamsOfTasks, type Watch } from "./watch.ts";

/** A wait shorter than this is the ordinary delay of a commit, and not worth a word. */
const NOTABLE_WAIT_MS = 2000;

/** Only events wait, and only for their task's other inputs. */
const isAwaited = (feed: TimedFeed, { feeds }: TimedTask): boolean =>
  feeds.some((other) => other !== feed && !other.isLookup);

/**
 * Keeps a result from depending on which fetch returned first.
 *
 * A task with a record in one input and none in another cannot tell whether the other is empty or merely slow. So it
 * notes where its inputs end, waits until the queries that derive its lookup tables have processed all that was written
 * by then, and notes the ends again. Records before the first ends may go on once the others are read to the second.
 */
export class Alignment {
  private readonly lookout: Lookout;
  private awaited: Readonly<{ reading: Reading; sinceMs: number }> | undefined;

  constructor(private readonly watch: Watch) {
    this.lookout = new Lookout(watch.wake);
  }

  /** The reading upstream that has kept the stage's events waiting for a while, if there is one. */
  get stalledOn(): Reading | undefined {
    const { awaited } = this;
    return awaited && performance.now() - awaited.sinceMs > NOTABLE_WAIT_MS ? awaited.reading : undefined;
  }

  /** Call after each slice. */
  attend(tasks: readonly TimedTask[]): void {
    if (this.lookout.isFree() && tasks.some(({ needsAlignment }) => needsAlignment))
      this.lookout.ask(this.align(tasks));
  }

  private async align(tasks: readonly TimedTask[]): Promise<void> {
    const { log, signal, groupId } = this.watch;
    const feeds = tasks.flatMap((task) => task.feeds);
    const topics = feeds.map(({ topic }) => topic);
    const endsOfFeeds = (some: readonly TimedFeed[]): Promise<Ends> =>
      endsOf(
        log,
        some.map(({ topic }) => topic),
      );
    const waiting = feeds.filter(({ isLookup }) => !isLookup);
    const awaited = tasks.flatMap((task) => task.feeds.filter((feed) => isAwaited(feed, task)));
    const aligned = await endsOfFeeds(waiting);
    for (const reading of upstreamsOfTasks(tasks, true, this.watch).flatMap(({ readings }) => readings)) {
      // This very stage may help to derive the table, and cannot wait for itself.
      if (reading.groupId === groupId && reading.topics.some((topic) => topics.includes(topic))) continue;
      this.awaited = { reading, sinceMs: performance.now() };
      await awaitReading(log, reading, reading.awaitsWatermark, signal);
      this.awaited = undefined;
    }
    const known = await endsOfFeeds(awaited);
    for (const feed of waiting) feed.alignedEnd = aligned.get(feed.topic)?.[feed.partition] ?? 0;
    for (const feed of awaited) feed.knownEnd = known.get(feed.topic)?.[feed.partition] ?? 0;
    for (const task of tasks) task.needsAlignment = false;
  }
}
