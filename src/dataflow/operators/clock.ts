import { ValueStore } from "../../state/value-store.ts";
import type { TaskContext } from "../task-context.ts";

/** An operator's stream time: the latest time among its records, held back by the task's limit. */
export class Clock {
  private readonly store: ValueStore<number>;
  private limit: TaskContext["timeLimit"];
  private readonly taskLimit: TaskContext["timeLimit"];
  private latestMs = Number.NaN;
  private storedMs: number;

  constructor(context: TaskContext, store: number) {
    this.store = new ValueStore(context.state, store);
    this.limit = this.taskLimit = context.timeLimit;
    this.latestMs = this.storedMs = this.store.get(0) ?? -1;
    const jumpedToMs = this.store.get(1);
    if (jumpedToMs !== undefined) this.raiseLimit(jumpedToMs);
  }

  get now(): number {
    return Math.min(this.latestMs, this.limit.ms);
  }

  get latest(): number {
    return this.latestMs;
  }

  /** Gives the time after this record. */
  observe(time: number): number {
    if (time > this.latestMs) this.latestMs = time;
    return this.now;
  }

  /** Moves the time on with no record, past the task's limit too. It never goes back, not even after a restart. */
  jumpTo(time: number): void {
    if (time <= this.now) return;
    this.observe(time);
    this.store.swap(1, time);
    this.raiseLimit(time);
  }

  flush(): void {
    if (this.latestMs !== this.storedMs) this.store.swap(0, this.latestMs);
    this.storedMs = this.latestMs;
  }

  private raiseLimit(leastMs: number): void {
    const { taskLimit } = this;
    this.limit = {
      get ms() {
        return Math.max(leastMs, taskLimit.ms);
      },
    };
  }
}
