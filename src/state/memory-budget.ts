import type { TaskState } from "./task-state.ts";

/** Evicting down to about this share of the limit keeps checkpoints far apart. */
const [SHARE_AFTER_EVICTION, TOLERANCE] = [0.6, 0.15];

/**
 * The heap that the tasks of one thread may fill with cached state.
 *
 * Only saved state can be evicted, and only a task's driver can save it. So whoever finds the budget exceeded wakes the
 * drivers of the others, and each then commits, saves and calls `trim`.
 */
export class MemoryBudget {
  /** With the function that wakes each one's driver. */
  private readonly states = new Map<TaskState, () => void>();

  /** What counts against a budget counts against its `parent` too. */
  constructor(
    readonly limitBytes: number,
    private readonly parent?: MemoryBudget,
  ) {}

  get usedBytes(): number {
    let total = 0;
    for (const state of this.states.keys()) total += state.heldBytes;
    return total;
  }

  get isExceeded(): boolean {
    return this.usedBytes > this.limitBytes || this.parent?.isExceeded === true;
  }

  /** While the budget is exceeded, some task holds at least this much. */
  get fairShare(): number {
    return Math.min(this.limitBytes / this.states.size, this.parent?.fairShare ?? Number.POSITIVE_INFINITY);
  }

  add(state: TaskState, wake: () => void): void {
    this.states.set(state, wake);
    this.parent?.add(state, wake);
  }

  remove(state: TaskState): void {
    this.states.delete(state);
    this.parent?.remove(state);
  }

  /**
   * If the budget is exceeded, evicts from the tasks whose changes are all on disk. Every store gives up its oldest
   * entries alike, which keeps the hot ones. If that is not enough, the largest tasks give up the rest.
   */
  trim(): void {
    this.parent?.trim();
    const { usedBytes, limitBytes } = this;
    if (usedBytes <= limitBytes) return;
    let excess = usedBytes - limitBytes * SHARE_AFTER_EVICTION;
    const states = [...this.states.keys()].sort((left, right) => right.cachedBytes - left.cachedBytes);
    for (const share of [excess / usedBytes, 1]) {
      for (const state of states) {
        const before = state.cachedBytes;
        state.evict(share, () => before - state.cachedBytes >= excess);
        excess -= before - state.cachedBytes;
      }
      if (excess < limitBytes * TOLERANCE) break;
    }
    if (this.usedBytes > this.limitBytes)
      for (const [state, wake] of this.states) if (state.hasUnsaved || state.isDirty) wake();
  }
}
