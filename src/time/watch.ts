import type { Log } from "../log/log.ts";
import type { TimedTask } from "./timed-task.ts";
import type { Upstream, Upstreams } from "./upstream.ts";
import type { WallClock } from "./wall-clock.ts";

/** What the code that watches a query's time is given. */
export type Watch = Readonly<{
  log: Log;
  wallClock: WallClock;
  /** Absent for a push query. */
  groupId?: string;
  /** The least time between two looks at the progress of the tasks upstream, which moves only when they commit. */
  intervalMs: number;
  signal: AbortSignal;
  /** They change as other queries come and go. */
  upstreams(): Upstreams;
  /** Wakes the driver. */
  wake(): void;
}>;

/** Who writes the tasks' events, or else the tables that those are looked up in. */
export function upstreamsOfTasks(tasks: readonly TimedTask[], isLookup: boolean, { upstreams }: Watch): Upstream[] {
  const feeds = tasks.flatMap((task) => task.feeds.filter((feed) => feed.isLookup === isLookup));
  return [...new Set(feeds.map(({ topic }) => topic))].flatMap((topic) => upstreams().get(topic) ?? []);
}

/** One question to the log at a time, asked off the hot path. */
export class Lookout {
  isAsking = false;
  private failure: { error: unknown } | undefined;

  constructor(private readonly wake: () => void) {}

  /** Whether a question may be asked. Throws what the last one failed with. */
  isFree(): boolean {
    if (this.failure) throw this.failure.error;
    return !this.isAsking;
  }

  ask(question: Promise<void>): void {
    this.isAsking = true;
    question
      .catch((error) => {
        this.failure = { error };
      })
      .finally(() => {
        this.isAsking = false;
        this.wake();
      });
  }
}
