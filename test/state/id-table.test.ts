import fc from "fast-check";
import { expect, test } from "vitest";
import { hashOf, IdTable } from "../../src/state/id-table.ts";

const idOf = (at: number) => [at, `k${at}`, at + 0.5, 2 ** 40 + at, 2n ** 60n + BigInt(at)][at % 5];

test("a table agrees with a Map, in its order too, as it grows, shrinks and loses its oldest", () => {
  const [table, model] = [new IdTable(), new Map()];
  const ids = [Number.NaN, true, false, "", ...Array.from({ length: 600 }, (_, at) => idOf(at))];
  for (const [index, at] of fc.sample(fc.noBias(fc.nat(ids.length - 1)), { seed: 1, numRuns: 12_000 }).entries()) {
    const [id, isDraining] = [ids[at], index % 6000 > 2500];
    const item = table.get(id);
    expect(item).toBe(model.get(id));
    if (item && (isDraining || index % 3 === 0)) {
      table.delete(item);
      model.delete(id);
    } else if (!item && !isDraining) table.add(model.set(id, { id }).get(id));
    if (index % 1000 !== 999) continue;
    const [oldest, hashes] = [[...model.keys()].slice(0, 20), []];
    table.deleteOldest(
      ({ id }) => oldest.includes(id) && model.delete(id),
      (hash) => hashes.push(hash),
    );
    expect(hashes.sort()).toEqual(oldest.map(hashOf).sort());
    expect([table.size, table.all()]).toEqual([model.size, [...model.values()]]);
  }
});

test("fractions, and large integers that differ only in their last bits, have different hashes", () => {
  for (const of of [(at) => at / 1024, (at) => 2n ** 62n + BigInt(at), (at) => at * 2 ** 32])
    expect(new Set(Array.from({ length: 1000 }, (_, at) => hashOf(of(at)))).size).toBeGreaterThan(990);
});
