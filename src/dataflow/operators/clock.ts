import { ValueStore } from "../../state/value-store.ts";
import type { TaskContext } from "../task-context.ts";

/** An operator's stream time: the latest time among its records, held back by the task's limit. */
export class Clock {
  private readonly store: ValueStore<number>;
  private readonly limit: TaskContext["timeLimit"];
  private latestMs = Number.NaN;
  private storedMs: number;

  constructor(context: TaskContext, store: number) {
    this.store = new ValueStore(context.state, store);
    this.limit = context.timeLimit;
    this.latestMs = this.storedMs = this.store.get(0) ?? -1;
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

  flush(): void {
    if (this.latestMs !== this.storedMs) this.store.swap(0, this.latestMs);
    this.storedMs = this.latestMs;
  }
}
