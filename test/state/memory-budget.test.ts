import { expect, test } from "vitest";
import { MemoryBudget } from "../../src/state/memory-budget.ts";

const MB = 2 ** 20;

/** Adds 4 MB a commit, of which `reloaded` is read back from disk. Gives the most that the cache held in the last 100. */
function peakMb(budget: MemoryBudget, state, reloaded: number) {
  const sizes = Array.from({ length: 300 }, () => {
    state.cachedBytes += 4 * MB;
    state.loadedBytes += 4 * MB * reloaded;
    budget.trim();
    return state.cachedBytes / MB;
  });
  expect(Math.max(...sizes)).toBeLessThanOrEqual(256);
  return Math.max(...sizes.slice(-100));
}

test("the cache is small while little is read back, and takes the whole budget for good once much is", () => {
  const state = {
    cachedBytes: 0,
    loadedBytes: 0,
    get heldBytes() {
      return this.cachedBytes;
    },
    evict(share) {
      this.cachedBytes *= 1 - share;
    },
  };
  const budget = new MemoryBudget(256 * MB);
  budget.add(state as never, () => {});
  expect(peakMb(budget, state, 0)).toBeLessThanOrEqual(64);
  expect(peakMb(budget, state, 0.5)).toBeGreaterThan(250);
  expect(peakMb(budget, state, 0)).toBeGreaterThan(250);
});
