import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { Disk } from "../../src/state/disk.ts";
import { GroupStore } from "../../src/state/group-store.ts";
import { orderedKey } from "../../src/state/ordered-key.ts";
import { SortedMap } from "../../src/state/sorted-map.ts";
import { type Changelog, TaskState } from "../../src/state/task-state.ts";
import { decodeValue, encodeValue, keyId, keyOfId } from "../../src/state/value-codec.ts";
import { ValueStore } from "../../src/state/value-store.ts";
import { compareValues, integer } from "../../src/types/value.ts";
import { sqlTypes, valuesOf } from "../support/arbitraries.ts";

const directory = mkdtempSync(join(tmpdir(), "freshet-"));
afterAll(() => rmSync(directory, { recursive: true }));

const seeded = { seed: 11, numRuns: 300 };

test("any value survives encoding, and equal keys have equal ids", () => {
  const property = fc.property(sqlTypes.chain(valuesOf), (value) => {
    const copy = decodeValue(encodeValue(value));
    expect(copy).toEqual(value);
    expect(keyId([copy, 1])).toBe(keyId([value, 1]));
    expect(keyOfId(keyId([value, 1]))).toEqual([value, 1]);
  });
  fc.assert(property, seeded);
});

test("ordered keys sort as their values do", () => {
  const integers = fc
    .oneof(
      fc.bigInt({ min: -(2n ** 70n), max: 2n ** 70n }),
      fc.bigInt({ min: 2n ** 60n - 300n, max: 2n ** 60n + 300n }),
    )
    .map(integer);
  const kinds = [
    integers,
    fc.double({ noNaN: true }),
    fc.string({ unit: "binary-ascii" }),
    fc.uint8Array({ max: 3 }).map((bytes) => Buffer.from(bytes)),
  ];
  const property = fc.property(
    fc.constantFrom(...kinds).chain((kind) => fc.tuple(kind, kind)),
    ([left, right]) => {
      expect(orderedKey([left]).compare(orderedKey([right]))).toBe(Math.sign(compareValues(left, right)));
    },
  );
  fc.assert(property, seeded);
});

test("a sorted map agrees with a sorted array across many chunks", () => {
  const map = new SortedMap<{ key: number }>();
  const model = new Set<number>();
  for (const key of fc.sample(fc.integer({ min: 0, max: 3000 }), { seed: 3, numRuns: 6000 })) {
    const found = map.get(key);
    expect(found !== undefined).toBe(model.has(key));
    if (found) map.delete(found);
    else map.add({ key });
    if (!model.delete(key)) model.add(key);
  }
  const keys = [...model].sort((left, right) => left - right);
  expect(map.all().map(({ key }) => key)).toEqual(keys);
  for (let from = -1; from < 3002; from += 7) {
    expect(map.below(from)?.key).toBe(keys.findLast((key) => key < from));
    expect(map.between(from, from + 600).map(({ key }) => key)).toEqual(
      keys.filter((key) => key >= from && key < from + 600),
    );
  }
});

test("stores agree with a model through saves, evictions, dropped segments and reopening, with keys of any length", async () => {
  const ids = [1, "a", `${"k".repeat(3000)}1`, `${"k".repeat(3000)}2`, keyId([null, "x"])];
  const action = fc.constantFrom("set", "set", "set", "delete", "drop", "flush", "evict", "reopen");
  const steps = fc.array(fc.tuple(action, fc.constantFrom(...ids), fc.constantFrom(0, 300, 2 ** 40), fc.nat(3)), {
    minLength: 60,
    maxLength: 120,
  });
  const property = fc.asyncProperty(steps, async (planned) => {
    const disk = new Disk<true>(join(directory, "stores"));
    const open = () => {
      const state = new TaskState(disk);
      return { state, values: new ValueStore<number>(state, 0), groups: new GroupStore<number, number>(state, 4096) };
    };
    let { state, values, groups } = open();
    const model = new Map<string, number>();
    const logged = new Map<string, string>();
    const log: Changelog = ({ bytes, length }, keyLength) => {
      const key = bytes.toString("hex", 0, keyLength);
      if (length === keyLength) logged.delete(key);
      else logged.set(key, bytes.toString("hex", keyLength, length));
    };
    const onDisk = () =>
      new Map([...disk.scan(Buffer.alloc(0))].map(({ key, value }) => [key.toString("hex"), value.toString("hex")]));
    for (const [step, [what, id, segment, member]] of planned.entries()) {
      const [ofValue, ofMember] = [`${segment} ${id}`, `${segment} ${id} ${member}`];
      const known = groups.group(id, segment)?.get(member);
      expect([values.get(id, segment), known?.value]).toEqual([model.get(ofValue), model.get(ofMember)]);
      if (what === "set") {
        values.set(values.entry(id, segment), step);
        groups.put(id, member, step, segment);
        model.set(ofValue, step).set(ofMember, step);
      } else if (what === "delete") {
        values.set(values.entry(id, segment), undefined);
        if (known) groups.delete(known);
        for (const name of [ofValue, ofMember]) model.delete(name);
      } else if (what === "drop") {
        let visited = 0;
        for (const store of [values, groups]) store.dropSegment(segment, () => visited++);
        expect(visited).toBe(
          [...model.keys()].filter((name) => name.startsWith(`${segment} `) && model.delete(name)).length,
        );
      } else {
        state.flush(log);
        expect(logged.size).toBe(model.size);
        if (what !== "flush") state.save(() => true);
        if (what !== "flush") expect(onDisk()).toEqual(logged);
        if (what === "evict") state.evict(() => false);
        if (what === "evict") expect(state.cachedBytes).toBe(0);
        if (what === "reopen") ({ state, values, groups } = open());
      }
    }
    await disk.delete();
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
});

test("a segment that is on disk is visited and deleted without entering the cache", async () => {
  const state = new TaskState(new Disk<true>(join(directory, "evicted")));
  const values = new ValueStore<number>(state, 0);
  for (let id = 0; id < 2500; id++) for (const segment of [1, 2]) values.set(values.entry(id, segment), id);
  state.flush();
  state.save(() => true);
  state.evict(() => false);

  let [visited, mostCached, deleted] = [0, 0, 0];
  values.dropSegment(1, () => {
    visited++;
    mostCached = Math.max(mostCached, state.cachedBytes + state.dirtyBytes);
  });
  state.flush(() => deleted++);
  state.save(() => true);
  expect([visited, deleted, [...state.disk.scan(Buffer.alloc(0))].length]).toEqual([2500, 2500, 2500]);
  expect(mostCached).toBeLessThan(1000);
  await state.disk.close();
});

test("eviction spares a large group that is in use", async () => {
  const state = new TaskState(new Disk<true>(join(directory, "large")));
  const groups = new GroupStore<number, null>(state, 0);
  for (let member = 0; member < 5000; member++) groups.put("hot", member, null);
  state.flush();
  state.save(() => true);
  const { cachedBytes } = state;
  state.evict(() => false);
  expect(state.cachedBytes).toBe(cachedBytes);
  state.evict(() => false);
  expect(state.cachedBytes).toBe(0);
  expect(groups.group("hot")?.size).toBe(5000);
  await state.disk.close();
});
