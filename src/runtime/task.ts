import type { Pipeline } from "../dataflow/pipeline.ts";
import type { Feed } from "./feed.ts";
import type { Ends, Progress } from "./progress.ts";

/** One record may give thousands of rows, so a slice is sized by how long the last one took. */
const SLICE_MS = 4;
const MAX_SLICE_RECORDS = 4096;

/** Once the task has read up to `ends`, its clocks may go as far as `limitMs`. */
export type TimeGrant = Readonly<{ ends: Ends; limitMs: number }>;

/** What a task shares with the code it runs. */
export class TaskView {
  readonly timeLimit = { ms: Number.POSITIVE_INFINITY };
  /** The feed whose record is being processed. */
  current: Feed | undefined = undefined;
}

/**
 * Feeds records to a pipeline.
 *
 * Invariant: inputs are merged by time, and none runs ahead of another that has records yet to be fetched, so a replay
 * does not depend on which fetch returned first. Tables that are looked up in keep versions, and simply go first.
 */
export class Task {
  seenMs = Number.NaN;
  /** A record is waiting to be released, by fresh knowledge of where the other inputs end. */
  wantsEnds = false;
  readonly grants: TimeGrant[] = [];
  readonly feeds: readonly Feed[];
  private sliceRecords = 16;

  constructor(
    readonly pipeline: Pipeline,
    feeds: readonly Feed[],
    private readonly view: TaskView,
    progress: Progress,
  ) {
    this.feeds = feeds.toSorted((left, right) => Number(right.isTable) - Number(left.isTable));
    this.seenMs = progress.seenMs;
    view.timeLimit.ms = progress.limitMs;
  }

  get progress(): Progress {
    return { seenMs: this.seenMs, limitMs: this.view.timeLimit.ms };
  }

  /** A held task's clocks move only by grants. A free one's follow its records. */
  setHeld(isHeld: boolean): void {
    if (isHeld) this.view.timeLimit.ms = Math.min(this.view.timeLimit.ms, this.seenMs);
    else this.raiseLimit(Number.POSITIVE_INFINITY);
  }

  /** Processes one slice of what is at hand; returns whether there was any. May throw `SchemaPending`, and then resumes. */
  run(): boolean {
    for (const feed of this.feeds) if (!feed.hasRecord) feed.advance();
    const [startMs, slice] = [performance.now(), this.sliceRecords];
    let budget = slice;
    for (let done = this.step(budget); done > 0; done = budget > 0 ? this.step(budget) : 0) budget -= done;
    this.view.current = undefined;
    this.applyGrants();
    if (budget === slice) return false;
    const affordable = Math.ceil(((slice - budget) * SLICE_MS) / (performance.now() - startMs));
    this.sliceRecords = Math.min(affordable, budget === 0 ? 2 * slice : slice, MAX_SLICE_RECORDS);
    return true;
  }

  flush(): void {
    for (const operator of this.pipeline.operators) operator.flush?.();
  }

  close(): void {
    for (const feed of this.feeds) feed.close();
  }

  /** Processes the feed whose turn it is, for as long as it is. */
  private step(budget: number): number {
    const { feeds } = this;
    const never = Number.POSITIVE_INFINITY;
    let first: Feed | undefined;
    let rivalMs = never;
    let [isAnyEmpty, isAnyBehind] = [false, false];
    for (const feed of feeds) {
      if (!feed.hasRecord) {
        isAnyEmpty = true;
        isAnyBehind ||= feed.position < feed.knownEnd;
      } else if (feed.isLookup) return this.drain(feed, budget, never, never);
      else if (first === undefined) first = feed;
      else if (feed.nextTime < first.nextTime) [first, rivalMs] = [feed, first.nextTime];
      else rivalMs = Math.min(rivalMs, feed.nextTime);
    }
    if (first === undefined || isAnyBehind) return 0;
    const end = isAnyEmpty ? first.releasedEnd : never;
    if (first.cursor.offset < end) return this.drain(first, budget, rivalMs, end);
    this.wantsEnds = true;
    return 0;
  }

  /** The hot loop. It takes at least one record. */
  private drain(feed: Feed, budget: number, untilMs: number, untilOffset: number): number {
    const { cursor, process } = feed;
    const hasRival = untilMs !== Number.POSITIVE_INFINITY;
    const setsClock = !feed.isLookup;
    let done = 0;
    this.view.current = feed;
    do {
      const time = process(cursor);
      if (setsClock && time > this.seenMs) this.seenMs = time;
      feed.processed++;
      done++;
    } while (feed.advance() && done < budget && cursor.offset < untilOffset && !(hasRival && feed.nextTime >= untilMs));
    return done;
  }

  private applyGrants(): void {
    const isMet = ({ ends }: TimeGrant): boolean =>
      this.feeds.every(({ topic, partition, position }) => position >= (ends.get(topic)?.[partition].end ?? 0));
    while (this.grants.length > 0 && isMet(this.grants[0])) {
      this.raiseLimit(Math.min(this.grants[0].limitMs, this.seenMs));
      this.grants.shift();
    }
  }

  private raiseLimit(limitMs: number): void {
    if (limitMs <= this.view.timeLimit.ms) return;
    this.view.timeLimit.ms = limitMs;
    for (const operator of this.pipeline.operators) operator.advance?.();
  }
}
