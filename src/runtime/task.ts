import type { Pipeline } from "../dataflow/pipeline.ts";
import type { TaskState } from "../state/task-state.ts";
import type { Progress } from "../time/progress.ts";
import { followSiblings } from "../time/silent-partitions.ts";
import type { TaskTime } from "../time/task-time.ts";
import type { Alarm, PendingWatermark, TimedTask } from "../time/timed-task.ts";
import { hasQuirks } from "../types/quirks.ts";
import type { Feed } from "./feed.ts";

/** One record may give thousands of rows, so a slice is sized by how long the last one took. */
const SLICE_MS = 4;
const MAX_SLICE_RECORDS = 4096;

const NEVER = Number.POSITIVE_INFINITY;

/**
 * Feeds records to a pipeline, a slice at a time.
 *
 * Invariant: inputs are merged by time, and none runs ahead of another that has records yet to be fetched, so a replay
 * does not depend on which fetch returned first. Tables that are looked up in keep versions, and simply go first.
 * No record is taken while an operator has paused.
 */
export class Task implements TimedTask {
  readonly time: TaskTime;
  readonly state: TaskState;
  readonly pendingWatermarks: PendingWatermark[] = [];
  alarms: readonly Alarm[];
  feeds: readonly Feed[] = [];
  needsAlignment = false;
  siblingClocks: readonly number[] = [];
  /** For input that ends: called once all of it is processed. Gives whether it did anything, such as give new feeds. */
  onEnd: (() => boolean) | undefined;
  /** Work that comes before any record, a step at a time. */
  preamble: Iterator<void> | undefined;
  private sliceRecords = 16;

  constructor(readonly pipeline: Pipeline) {
    const { time, state, settings } = pipeline.context;
    this.time = time;
    this.state = state;
    time.onReset = () => void this.pendingWatermarks.splice(0);
    const alarms = pipeline.operators.flatMap(({ alarm }) => alarm ?? []);
    this.alarms = hasQuirks(settings) || time.clocks.length === 0 ? alarms : [followSiblings(this), ...alarms];
  }

  get isBusy(): boolean {
    return this.state.pace.isPaused || this.time.hasMoved || this.preamble !== undefined;
  }

  /** What has kept one of its inputs from records for some seconds. */
  get waitingFor(): string | undefined {
    return this.feeds
      .map(({ hasRecord, hasEnded, reader }) => (hasRecord || hasEnded ? undefined : reader?.waitingFor))
      .find(Boolean);
  }

  /** Whether an operator may hold memory beside the stores. */
  get canSpill(): boolean {
    return this.pipeline.operators.some(({ spill }) => spill !== undefined);
  }

  get progress(): Progress {
    const { seenMs, watermarkMs, checkedMs, trialCount, clocks } = this.time;
    const heldFromMs = this.pipeline.outputs.map((operators) =>
      operators.reduce((least, { heldFromMs = NEVER }) => Math.min(least, heldFromMs), NEVER),
    );
    const { isBusy } = this;
    return { seenMs, watermarkMs, checkedMs, trialCount, heldFromMs, isBusy, clocks: clocks.map(({ now }) => now) };
  }

  /** Closes the feeds that it had. Of records with the same time, a table's goes first. */
  read(feeds: readonly Feed[]): void {
    for (const feed of this.feeds) feed.close();
    this.feeds =
      feeds.length < 2 ? feeds : feeds.toSorted((left, right) => Number(right.isTable) - Number(left.isTable));
  }

  /** Does one slice of work; returns whether there was any. May throw `SchemaPending` or `StrayKey`, and can then resume. */
  run(): boolean {
    const { time } = this;
    const { pace } = this.state;
    const wasBusy = this.isBusy;
    pace.startSlice();
    time.wallMs = Math.max(Date.now(), this.pipeline.context.wallClock.nowMs());
    while (this.preamble && pace.step()) if (this.preamble.next().done) this.preamble = undefined;
    if (this.preamble) return true;
    if (wasBusy) this.advance();
    const hasRead = !pace.isPaused && this.readSlice();
    if (pace.isPaused) return true;
    time.isStarved = !hasRead;
    this.applyWatermarks();
    // An operator may have let go of rows without emitting any, and the clocks after it have then moved.
    if (time.hasMoved || (hasRead && this.pipeline.hasHeldClocks)) this.advance();
    const hasEnded = this.onEnd !== undefined && !pace.isPaused && this.feeds.every((feed) => feed.hasEnded);
    return (hasEnded && this.onEnd?.()) || hasRead || wasBusy || this.isBusy;
  }

  /** Call before each commit. With `isShort`, memory is. */
  flush(isShort: boolean): void {
    const { pace } = this.state;
    if (!pace.isPaused) pace.startSlice();
    for (const operator of this.pipeline.operators) {
      operator.flush?.();
      if (isShort) operator.spill?.();
    }
  }

  close(): void {
    this.read([]);
  }

  private advance(): void {
    this.time.hasMoved = false;
    for (const operator of this.pipeline.operators) {
      operator.advance?.();
      if (this.state.pace.isPaused) return;
    }
  }

  private readSlice(): boolean {
    for (const feed of this.feeds) if (!feed.hasRecord) feed.advance();
    const { pace } = this.state;
    const [startMs, slice] = [performance.now(), this.sliceRecords];
    let budget = slice;
    try {
      for (let done = this.step(budget); done > 0; done = budget > 0 && !pace.isTired ? this.step(budget) : 0)
        budget -= done;
    } finally {
      this.pipeline.context.inHand.take(undefined);
    }
    if (budget === slice) return false;
    const affordable = Math.ceil(((slice - budget) * SLICE_MS) / (performance.now() - startMs));
    this.sliceRecords = Math.min(affordable, budget === 0 ? 2 * slice : slice, MAX_SLICE_RECORDS);
    return true;
  }

  /** Processes the feed whose turn it is, for as long as it is. */
  private step(budget: number): number {
    const { feeds } = this;
    const { isUncertain } = this.time;
    let first: Feed | undefined;
    let rivalMs = NEVER;
    let isAnyEmpty = false;
    let isAnyBehind = false;
    for (const feed of feeds) {
      if (!feed.hasRecord) {
        isAnyEmpty = true;
        isAnyBehind ||= feed.position < feed.knownEnd;
      } else if (feed.isLookup) return this.drain(feed, budget, NEVER, NEVER);
      else if (first === undefined) first = feed;
      else if (feed.nextTime < first.nextTime) {
        rivalMs = first.nextTime;
        first = feed;
      } else rivalMs = Math.min(rivalMs, feed.nextTime);
    }
    if (first === undefined || isAnyBehind) return 0;
    const end = isAnyEmpty ? first.alignedEnd : NEVER;
    if (first.cursor.offset >= end) {
      this.needsAlignment = true;
      return 0;
    }
    if (!isUncertain || rivalMs === NEVER) return this.drain(first, budget, rivalMs, end);
    for (const feed of feeds) feed.forgetTime();
    return this.drain(first, 1, NEVER, end);
  }

  /** The hot loop. It takes at least one record. */
  private drain(feed: Feed, budget: number, untilMs: number, untilOffset: number): number {
    const { cursor, process } = feed;
    const { pace } = this.state;
    const hasRival = untilMs !== NEVER;
    let done = 0;
    this.pipeline.context.inHand.take(feed);
    do {
      process(cursor);
      feed.processed++;
      done++;
    } while (
      feed.advance() &&
      done < budget &&
      !pace.isTired &&
      cursor.offset < untilOffset &&
      !(hasRival && feed.nextTime >= untilMs)
    );
    return done;
  }

  private applyWatermarks(): void {
    const { pendingWatermarks: pending, time } = this;
    const isReached = ({ ends }: PendingWatermark): boolean =>
      this.feeds.every(({ topic, partition, position }) => position >= (ends.get(topic)?.[partition] ?? 0));
    for (; pending.length > 0 && isReached(pending[0]); pending.shift())
      time.raiseWatermark(Math.min(pending[0].watermarkMs, time.seenMs), Math.min(pending[0].checkedMs, time.seenMs));
  }
}
