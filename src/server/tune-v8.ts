import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";

/**
 * A record's way from its bytes to a group's state is a chain of small functions. V8's own budget ends partway along
 * it, and each call that is left must then put its row and its time on the heap, and load what would be constants.
 * It costs a busy query a second or two of compiling, once.
 */
const INLINING_FLAGS = [
  "--max-inlined-bytecode-size=900",
  "--max-inlined-bytecode-size-cumulative=12000",
  "--max-inlined-bytecode-size-absolute=24000",
];
/** Compiling those larger functions leaves about 40 MB with the allocator, for which a smaller budget has no room. */
const LEAST_BUDGET_FOR_INLINING_BYTES = 400 << 20;

const FLAGS = [
  // Worker threads are there to fill the cores. Helpers that share a young collection would take those from them.
  "--no-parallel-scavenge",
  // Between requests or commits no object of their classes is alive. V8 would forget those shapes after two full
  // collections, which under load are seconds apart, and compile all the code that uses them again.
  "--retain-maps-for-n-gc=100",
];

/**
 * From Node.js 24, V8 has a middle tier whose code is nearly good enough. Staying there ten times as long lets the top
 * tier see the rare branches first, and skip functions that their callers will inline.
 */
const TIERING_FLAGS = Number.parseInt(process.versions.node, 10) >= 24 ? ["--invocation-count-for-turbofan=30000"] : [];

/** How far a heap may grow between collections: by what is left of the budget, within these bounds. */
const [LEAST_GROWTH_PERCENT, MOST_GROWTH_PERCENT] = [20, 100];
/** What the process takes with empty heaps, which is on top of the budget. */
const BASE_BYTES = 100 << 20;
const CHECK_EVERY_MS = 500;

/** Resident memory. Only Linux tells it apart from mapped files, such as state's, which the kernel can take back. */
function ownBytes(): number {
  const status = process.platform === "linux" ? readFileSync("/proc/self/status", "utf8") : "";
  const mappedKb = Array.from(status.matchAll(/Rss(?:File|Shmem):\s*(\d+)/g), ([, kb]) => Number(kb));
  return process.memoryUsage.rss() - 1024 * mappedKb.reduce((sum, kb) => sum + kb, 0);
}

/** Flags hold for the whole process, so only `freshet server` sets them, and never the library. */
export function tuneV8(budgetBytes: number): void {
  const inlining = budgetBytes >= LEAST_BUDGET_FOR_INLINING_BYTES ? INLINING_FLAGS : [];
  for (const flag of [...inlining, ...FLAGS, ...TIERING_FLAGS]) setFlagsFromString(flag);
  let percent = 0;
  const boundGarbage = (): void => {
    const usedBytes = Math.max(1, ownBytes() - BASE_BYTES);
    const room = 10 * Math.floor((10 * (budgetBytes - usedBytes)) / usedBytes);
    const wanted = Math.max(LEAST_GROWTH_PERCENT, Math.min(MOST_GROWTH_PERCENT, room));
    if (wanted !== percent) setFlagsFromString(`--heap-growing-percent=${wanted}`);
    percent = wanted;
  };
  boundGarbage();
  setInterval(boundGarbage, CHECK_EVERY_MS).unref();
}
