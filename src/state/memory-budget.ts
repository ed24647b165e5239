import { setFlagsFromString } from "node:v8";
import type { TaskState } from "./task-state.ts";

/** Evicting down to this share of the budget keeps checkpoints far apart. */
const SHARE_AFTER_EVICTION = 0.6;

const GROWTH_FLAG = "--heap-growing-percent";
let isGrowthSet = process.execArgv.some((flag) => flag.startsWith(GROWTH_FLAG));

/** V8 lets the heap reach four times its live size. That is quickest, and affordable only while the cache is small. */
function collectSooner(): void {
  if (!isGrowthSet) setFlagsFromString(`${GROWTH_FLAG}=50`);
  isGrowthSet = true;
}

/** The heap that one thread's tasks may fill with cached state. */
export class MemoryBudget {
  private readonly states = new Set<TaskState>();

  constructor(readonly limitBytes: number) {}

  /** Ask after each commit. */
  get isExceeded(): boolean {
    const usedBytes = this.usedBytes();
    if (usedBytes > this.limitBytes / 2) collectSooner();
    return usedBytes > this.limitBytes;
  }

  add(state: TaskState): void {
    this.states.add(state);
  }

  remove(state: TaskState): void {
    this.states.delete(state);
  }

  /** Evicts from the tasks whose changes are all on disk, largest first. */
  trim(): void {
    for (const state of [...this.states].sort((left, right) => right.cachedBytes - left.cachedBytes)) {
      const allowed = this.limitBytes * SHARE_AFTER_EVICTION - (this.usedBytes() - state.cachedBytes);
      state.evict(() => state.cachedBytes <= allowed);
    }
  }

  private usedBytes(): number {
    let total = 0;
    for (const state of this.states) total += state.cachedBytes;
    return total;
  }
}
