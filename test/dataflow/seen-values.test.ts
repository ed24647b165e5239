import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { SeenValues } from "../../src/dataflow/operators/seen-values.ts";
import { Disk } from "../../src/state/disk.ts";
import { TaskState } from "../../src/state/task-state.ts";

const directory = mkdtempSync(join(tmpdir(), "freshet-"));
afterAll(() => rmSync(directory, { recursive: true }));

test.each([
  ["random numbers", (drawn) => drawn - 500],
  ["rising numbers", (drawn, index) => index - (drawn % 5)],
  ["texts", (drawn) => `user-${drawn}`],
  ["texts too long for the disk's keys", (drawn) => "x".repeat(1500) + (drawn % 40)],
  ["arrays", (drawn) => [drawn % 30, drawn % 7 === 0 ? null : "a"]],
])("each of many %s is new to each call once, through evictions and restarts", async (_, valueFor) => {
  const disk = new Disk(join(directory, "seen"));
  let state = new TaskState(disk);
  let seen = new SeenValues(state, 1, false);
  const model = new Map<string, number>();
  const draws = fc.sample(fc.tuple(fc.noBias(fc.nat(1000)), fc.integer({ min: 1, max: 7 }), fc.nat(1)), {
    seed: 2,
    numRuns: 3000,
  });
  for (const [index, [drawn, calls, id]] of draws.entries()) {
    const value = valueFor(drawn, index);
    const name = JSON.stringify([id, value]);
    expect(seen.see(value, calls, id, 0)).toBe(calls & ~(model.get(name) ?? 0));
    model.set(name, calls | (model.get(name) ?? 0));
    if (index % 50 === 0) state.flush(() => {});
    if (index % 200 !== 0) continue;
    state.save({ guard() {}, next: () => true });
    state.evict(0.5, () => false);
    if (index % 600 !== 0) continue;
    state = new TaskState(disk);
    seen = new SeenValues(state, 1, false);
  }
  await disk.delete();
});
