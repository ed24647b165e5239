import { rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { EmbeddedLog } from "../../src/log/embedded/embedded-log.ts";
import { FencedError } from "../../src/log/log.ts";
import { sorted, type TestEngine, withEngine } from "../support/engine.ts";
import { CASES, DISORDER_MS, type Input, SOURCES } from "./recomputation.ts";

const FAULTS = ["commit lost", "commit made but not known", "restart", "restart with no local state"] as const;

const small = fc.integer({ min: 0, max: 5 });
const steps = fc.array(
  fc.record({
    to: fc.constantFrom("a", "a", "b", "t", "t", "u"),
    advance: fc.integer({ min: 0, max: 8 }),
    lateness: fc.integer({ min: 0, max: DISORDER_MS }),
    cells: fc.tuple(small, small, small),
    oddity: fc.integer({ min: 0, max: 9 }),
  }),
  { minLength: 150, maxLength: 200 },
);

afterEach(() => vi.restoreAllMocks());

async function inject(fault: (typeof FAULTS)[number], engine: TestEngine) {
  if (fault.startsWith("restart")) {
    await engine.engine.close();
    if (fault === "restart with no local state")
      rmSync(join(engine.directory, "state"), { recursive: true, force: true });
    return engine.start();
  }
  vi.restoreAllMocks();
  const { commit } = EmbeddedLog.prototype;
  vi.spyOn(EmbeddedLog.prototype, "commit").mockImplementationOnce(function (this: EmbeddedLog, ...args) {
    if (fault === "commit made but not known") commit.apply(this, args);
    throw new FencedError(fault);
  });
}

test.each(Object.entries(CASES))("%s equals a recomputation, over partitions and through faults", async (_, query) => {
  const property = fc.asyncProperty(
    steps,
    fc.shuffledSubarray([...FAULTS], { minLength: 3 }),
    fc.boolean(),
    async (planned, faults, spills) => {
      let now = 100;
      const rows = planned.map(({ to, advance, lateness, cells: [id, group, amount], oddity }) => {
        now += advance;
        const isTable = to === "t" || to === "u";
        const cells = isTable && oddity < 2 ? [id] : [id, isTable && oddity === 2 ? null : group, amount];
        return { to, row: [now - lateness, ...cells] };
      });
      if (query.readsTablesFirst) rows.sort((left, right) => right.to.localeCompare(left.to));
      const of = (name: string, some = rows) => some.filter(({ to }) => to === name).map(({ row }) => row);

      await withEngine(spills ? { "freshet.state.memory.bytes": "2000" } : {}, async (engine) => {
        await engine.execute(SOURCES + query.sql);
        for (let round = 0; round < 8; round++) {
          const chunk = rows.slice(round * 25, round * 25 + 25);
          await engine.writeTogether({ A: of("a", chunk), B: of("b", chunk), T: of("t", chunk), U: of("u", chunk) });
          await (round % 3 === 0 ? engine.settle() : nextTurn());
          if (faults[(round - 1) / 2]) await inject(faults[(round - 1) / 2], engine);
        }
        const closing = Array.from({ length: 24 }, (_, index) => [1_000_000, index, index, 0]);
        if (query.waitsForTime) await engine.writeTogether({ A: closing, B: closing });
        const input = { a: of("a"), b: of("b"), t: of("t"), u: of("u") } as Input;
        expect(sorted(await engine.rows(query.select ?? "SELECT * FROM o"))).toEqual(sorted(query.expected(input)));
        expect(engine.errors).toEqual([]);
      });
    },
  );
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 4), endOnFailure: true });
});
