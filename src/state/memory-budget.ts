import type { TaskState } from "./task-state.ts";

/** Evicting down to about this share of the limit keeps checkpoints far apart. */
const [SHARE_AFTER_EVICTION, TOLERANCE] = [0.6, 0.15];

/**
 * Much state is written once and hardly read again, as a join's old rows are, and caching it only gives the collector
 * more to visit. So if hardly any of what comes in after an eviction is read back from disk, the cache falls to this
 * size. If much is, it doubles, up to the budget, and never falls again.
 */
const SMALL_CACHE_BYTES = 64 << 20;
const [FEW_RELOADS, MANY_RELOADS] = [0.01, 0.1];

/**
 * The heap that the tasks of one thread may fill with cached state.
 *
 * Only saved state can be evicted, and only a task's driver can save it. So whoever finds the budget exceeded wakes the
 * drivers of the others, and each then commits, saves and calls `trim`.
 */
export class MemoryBudget {
  /** With the function that wakes each one's driver. */
  private readonly states = new Map<TaskState, () => void>();
  /** What the cache may hold for now. */
  private targetBytes: number;
  private mayShrink = true;
  /** What the last eviction left, until enough has come in to judge by. */
  private leftBytes: number | undefined = undefined;

  /** What counts against a budget counts against its `parent` too. */
  constructor(
    readonly limitBytes: number,
    private readonly parent?: MemoryBudget,
  ) {
    this.targetBytes = limitBytes;
  }

  get usedBytes(): number {
    let total = 0;
    for (const state of this.states.keys()) total += state.heldBytes;
    return total;
  }

  get isExceeded(): boolean {
    return this.usedBytes > this.targetBytes || this.parent?.isExceeded === true;
  }

  /** While the budget is exceeded, some task holds at least this much. */
  get fairShare(): number {
    return Math.min(this.targetBytes / this.states.size, this.parent?.fairShare ?? Number.POSITIVE_INFINITY);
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
    const { usedBytes } = this;
    if (this.leftBytes !== undefined) this.resize(usedBytes - this.leftBytes);
    if (usedBytes <= this.targetBytes) return;
    let excess = usedBytes - this.targetBytes * SHARE_AFTER_EVICTION;
    const states = [...this.states.keys()].sort((left, right) => right.cachedBytes - left.cachedBytes);
    for (const share of [excess / usedBytes, 1]) {
      for (const state of states) {
        const before = state.cachedBytes;
        state.evict(share, () => before - state.cachedBytes >= excess);
        excess -= before - state.cachedBytes;
      }
      if (excess < this.targetBytes * TOLERANCE) break;
    }
    if (this.usedBytes < usedBytes) {
      this.leftBytes = this.usedBytes;
      for (const state of states) state.loadedBytes = 0;
    }
    if (this.usedBytes > this.targetBytes)
      for (const [state, wake] of this.states) if (state.hasUnsaved || state.isDirty) wake();
  }

  private resize(addedBytes: number): void {
    if (addedBytes < TOLERANCE * this.targetBytes) return;
    const share = [...this.states.keys()].reduce((sum, { loadedBytes }) => sum + loadedBytes, 0) / addedBytes;
    this.leftBytes = undefined;
    if (share < FEW_RELOADS && this.mayShrink) this.targetBytes = Math.min(this.limitBytes, SMALL_CACHE_BYTES);
    if (share < MANY_RELOADS) return;
    this.targetBytes = Math.min(this.limitBytes, 2 * this.targetBytes);
    this.mayShrink = false;
  }
}
