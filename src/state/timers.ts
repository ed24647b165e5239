import type { Row } from "../types/value.ts";
import { GroupStore } from "./group-store.ts";
import type { TaskState } from "./task-state.ts";

/** Only the timers of the slice that is due need be in memory. */
const SLICE_MS = 10_000;

/** Stored reminders, each a time and a subject. Setting the same one twice sets it once. */
export class Timers {
  private readonly store: GroupStore<Row, null>;
  /** No timer is due before this. */
  private earliest = 0;

  constructor(state: TaskState, store: number) {
    this.store = new GroupStore(state, store);
  }

  /** No timer is due before this. Right after `fire`, one is due exactly then. */
  get nextMs(): number {
    return this.earliest;
  }

  set(time: number, subject: Row): void {
    this.store.put(0, [time, ...subject], null, Math.floor(time / SLICE_MS));
    this.earliest = Math.min(this.earliest, time);
  }

  cancel(time: number, subject: Row): void {
    const timer = this.store.group(0, Math.floor(time / SLICE_MS))?.get([time, ...subject]);
    if (timer) this.store.delete(timer);
  }

  /** Fires, in order, every timer up to and including `now`, those that `fire` itself sets too. */
  fire(now: number, fire: (time: number, subject: Row) => void): void {
    while (this.earliest <= now) {
      const slice = this.store.firstSegment;
      if (slice === Number.POSITIVE_INFINITY) {
        this.earliest = slice;
        return;
      }
      const timer = this.store.group(0, slice)?.first();
      if (!timer) {
        this.store.dropSegment(slice);
        continue;
      }
      const [time, ...subject] = timer.key;
      this.earliest = time as number;
      if (this.earliest > now) return;
      this.store.delete(timer);
      fire(this.earliest, subject);
    }
  }
}
