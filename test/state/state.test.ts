import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { ByteWriter } from "../../src/bytes/byte-writer.ts";
import { Disk } from "../../src/state/disk.ts";
import { GroupStore } from "../../src/state/group-store.ts";
import { writeOrdered } from "../../src/state/ordered-key.ts";
import { SortedMap } from "../../src/state/sorted-map.ts";
import { toDisk } from "../../src/state/stored-form.ts";
import { TaskState } from "../../src/state/task-state.ts";
import { Timers } from "../../src/state/timers.ts";
import { decodeValue, encodeValue, keyId, keyOfId } from "../../src/state/value-codec.ts";
import { ValueStore } from "../../src/state/value-store.ts";
import { WriteBatch } from "../../src/state/write-batch.ts";
import { compareValues, integer } from "../../src/types/value.ts";
import { sqlTypes, valuesOf } from "../support/arbitraries.ts";

const directory = mkdtempSync(join(tmpdir(), "freshet-"));
afterAll(() => rmSync(directory, { recursive: true }));

function orderedKey([value]) {
  const out = new ByteWriter();
  writeOrdered(out, value);
  return out.take();
}

const ANYONE = { guard() {}, next: () => true };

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
    fc.double(),
    fc.string({ unit: "binary-ascii" }),
    fc.string({ unit: "binary" }),
    fc.array(fc.option(fc.nat(2)), { maxLength: 3 }),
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
    expect(map.above(from)?.key).toBe(keys.find((key) => key > from));
    expect(map.below(from)?.key).toBe(keys.findLast((key) => key < from));
    expect(map.between(from, from + 600, 1000).map(({ key }) => key)).toEqual(
      keys.filter((key) => key >= from && key < from + 600),
    );
  }
});

/** A task's state, with a changelog that is compacted at once. */
class Rig {
  readonly logged = new Map<string, Buffer>();
  disk;
  state;
  values;
  groups;

  constructor(name) {
    this.disk = new Disk(join(directory, name));
    this.open();
  }

  open() {
    this.state = new TaskState(this.disk);
    this.values = new ValueStore(this.state, 127);
    this.groups = new GroupStore(this.state, 4096, true);
  }

  commit() {
    this.state.flush((key, keyStart, keyEnd, value, start, end) => {
      expect(end - start).toBeLessThanOrEqual(500_000);
      if (end === start) this.logged.delete(key.toString("hex", keyStart, keyEnd));
      else this.logged.set(key.toString("hex", keyStart, keyEnd), Buffer.from(value.subarray(start, end)));
    });
  }

  evict(share = 1) {
    this.commit();
    this.state.save(ANYONE);
    this.state.evict(share, () => false);
  }

  evictHalf() {
    this.evict(0.5);
  }

  restore() {
    const writes = new WriteBatch();
    this.commit();
    this.disk.clear();
    for (const [hex, value] of this.logged)
      toDisk(writes)(Buffer.from(hex, "hex"), 0, hex.length / 2, value, 0, value.length);
    writes.writeTo(this.disk);
    this.open();
  }
}

test("stores agree with a model through saves, evictions, dropped segments and restores, with keys and values of any length", async () => {
  const ids = [1, "a", `${"k".repeat(3000)}1`, `${"k".repeat(3000)}2`, keyId([null, "x"])];
  const leavings = ["evictHalf", "evictHalf", "evict", "restore"];
  const action = fc.constantFrom("set", "set", "set", "set", "large", "delete", "drop", "commit", ...leavings);
  const step = fc.tuple(action, fc.constantFrom(...ids), fc.constantFrom(0, 300, 2 ** 40), fc.nat(3));
  const property = fc.asyncProperty(fc.array(step, { minLength: 60, maxLength: 120 }), async (planned) => {
    const rig = new Rig("stores");
    const model = new Map<string, unknown>();
    for (const [index, [what, id, segment, member]] of planned.entries()) {
      const { values, groups } = rig;
      const [ofValue, ofMember] = [`${segment} ${id}`, `${segment} ${id} ${member}`];
      const known = groups.group(id, segment)?.get(member);
      expect(values.get(id, segment) === model.get(ofValue) && known?.value === model.get(ofMember)).toBe(true);
      if (what === "set" || what === "large") {
        const value = what === "large" && member === 0 ? String(index).padEnd(500_000 + 3000 * index, ".") : index;
        values.set(values.entry(id, segment), value);
        groups.put(id, member, index, segment);
        model.set(ofValue, value).set(ofMember, index);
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
      } else rig[what]();
      if (what === "evict") expect([rig.state.cachedBytes, rig.disk.count(Buffer.from([1]))]).toEqual([0, model.size]);
    }
    for (const segment of [0, 300, 2 ** 40]) for (const store of [rig.values, rig.groups]) store.dropSegment(segment);
    rig.evict();
    expect([rig.logged.size, [...rig.disk.scan(Buffer.alloc(0))].length]).toEqual([0, 0]);
    await rig.disk.delete();
  });
  await fc.assert(property, { seed: 5, numRuns: 25 });
});

test.each([
  ["numbers", (at) => at],
  ["texts too long for the disk's keys", (at) => (at < 300 ? "" : "x".repeat(2000)) + String(at).padStart(4, "0")],
])("cursors over a large group of %s agree with a sorted list, whatever part of it is cached", async (_, keyOf) => {
  const rig = new Rig("cursors");
  const model = new Set<number>();
  const action = fc.constantFrom("put", "put", "put", "delete", "above", "below", "ends", "commit");
  for (const [index, [what, at]] of fc
    .sample(fc.tuple(action, fc.noBias(fc.nat(500))), { seed: 9, numRuns: 4000 })
    .entries()) {
    if (index % 97 === 96) rig.evict();
    const group = rig.groups.group("g");
    const keys = [...model].sort((left, right) => left - right).map(keyOf);
    const key = keyOf(at);
    if (what === "put") rig.groups.put("g", key, model.add(at) && null);
    else if (what === "delete" && model.delete(at)) rig.groups.delete(group.get(key));
    else if (what === "delete") expect(group?.get(key)).toBeUndefined();
    else if (what === "above") expect(group?.above(key)?.key).toBe(keys.find((other) => other > key));
    else if (what === "below") expect(group?.below(key, true)?.key).toBe(keys.findLast((other) => other <= key));
    else if (what === "ends") expect([group?.first()?.key, group?.last()?.key]).toEqual([keys[0], keys.at(-1)]);
    else rig.commit();
    expect(rig.groups.group("g")?.size ?? 0).toBe(model.size);
  }
  await rig.disk.delete();
});

test.each([
  ["numbers", (at) => at],
  ["texts", (at) => `user-${at}`],
])("evicted %s are all found again, and few new ones are sought on disk", async (_, idOf) => {
  const rig = new Rig("filter");
  for (let at = 0; at < 20_000; at++) rig.values.swap(idOf(at), at);
  rig.evict(0.9);
  const reads = vi.spyOn(rig.disk, "get");
  for (let at = 20_000; at < 30_000; at++) rig.values.get(idOf(at));
  expect(reads.mock.calls.length).toBeLessThan(600);
  expect(Array.from({ length: 20_000 }, (_, at) => rig.values.get(idOf(at)) === at)).not.toContain(false);
  await rig.disk.delete();
});

test("a large group is never loaded whole, and a large segment is dropped in pauses", async () => {
  const rig = new Rig("large");
  for (let at = 0; at < 20_000; at++) rig.groups.put("hot", at, null, 7);
  rig.evict();
  rig.groups.put("hot", -1, null, 7);
  const group = rig.groups.group("hot", 7);
  expect([group.size, group.first().key, group.last().key, group.below(9000).key]).toEqual([20_001, -1, 19_999, 8999]);
  expect(rig.state.heldBytes).toBeLessThan(50_000);

  const visited = [];
  let pauses = 0;
  for (; !rig.groups.dropSegment(7, ({ key }) => visited.push(key)); pauses++) {
    expect(rig.state.heldBytes).toBeLessThan(1_000_000);
    rig.evict();
    rig.state.pace.startSlice();
  }
  rig.evict();
  expect([visited.length, new Set(visited).size, pauses, rig.logged.size]).toEqual([20_001, 20_001, 4, 0]);
  await rig.disk.delete();
});

test("thousands of timers that are far apart leave memory, and fire in order through evictions and restores", async () => {
  const rig = new Rig("timers");
  let timers = new Timers(rig.state, 9);
  const [model, fired, due] = [new Set<number>(), [], []];
  const minutes = fc.sample(fc.noBias(fc.nat(6000)), { seed: 4, numRuns: 8000 });
  for (const [index, minute] of [...minutes, 20_000].entries()) {
    const [nowMs, timeMs] = [index < minutes.length ? index * 20_000 : 2 ** 40, minute * 60_000];
    expect(timers.set(timeMs, [minute])).toBe(!model.has(timeMs));
    model.add(timeMs);
    if (index % 10 === 0) {
      do rig.state.pace.startSlice();
      while (!timers.fire(nowMs, (time) => fired.push(time)));
      due.push(...[...model].filter((time) => time <= nowMs && model.delete(time)).sort((left, right) => left - right));
    }
    if (index % 1000 === 999) {
      rig.commit();
      expect(rig.state.heldBytes).toBeGreaterThan(0);
      rig.evict();
      expect(rig.state.heldBytes).toBe(0);
    }
    if (index % 3000 === 2500) {
      rig.restore();
      timers = new Timers(rig.state, 9);
      expect(rig.state.heldBytes).toBe(0);
    }
  }
  rig.evict();
  expect([fired, model.size, rig.logged.size]).toEqual([due, 0, 0]);
  await rig.disk.delete();
});

test("every one of thousands of segments is found and walked after it has left memory", async () => {
  const rig = new Rig("segments");
  const numbers = Array.from({ length: 2000 }, (_, index) => 7 * index);
  for (const number of numbers) rig.values.set(rig.values.entry("k", number), number);
  expect(rig.state.cachedBytes).toBeGreaterThan(500_000);
  for (const leave of ["evict", "restore"]) {
    rig[leave]();
    const { values } = rig;
    expect([values.firstSegment, values.lastSegment, rig.state.cachedBytes]).toEqual([0, 13_993, 0]);
    expect([values.get("k", 7000), values.get("k", 7001)]).toEqual([7000, undefined]);
    expect([...new Set(Array.from(values.places(), ([number]) => number))]).toEqual(numbers);
  }
  rig.evict();
  rig.values.dropSegment(7000);
  expect([rig.values.get("k", 7000), rig.values.get("k", 7007)]).toEqual([undefined, 7007]);
  await rig.disk.delete();
});

test("a batch leaves the last change to each key, whether or not it was spilled on the way", async () => {
  const key = fc
    .uint8Array({ minLength: 1, maxLength: 5, max: 3 })
    .map((bytes) => Buffer.from(bytes))
    // A single zero is the checkpoint's key.
    .filter((bytes) => bytes.length > 1 || bytes[0] > 0);
  const valueBytes = fc.option(
    fc.oneof({ arbitrary: fc.nat(60), weight: 100 }, { arbitrary: fc.nat(100_000), weight: 1 }),
  );
  const runs = fc.array(fc.array(fc.tuple(key, valueBytes), { maxLength: 600, size: "max" }), { minLength: 1 });
  const property = fc.asyncProperty(runs, async (runs) => {
    const [disk, batch, model] = [new Disk(join(directory, "batch.mdb")), new WriteBatch(), new Map()];
    for (const [index, run] of runs.entries()) {
      if (index > 0) batch.spill(disk);
      for (const [at, [key, size]] of run.entries()) {
        const [start, value] = [batch.length, Buffer.alloc(size ?? 0, at)];
        batch.copy(Buffer.concat([key, value]));
        batch.endChange(start, start + key.length, size !== null);
        if (size === null) model.delete(key.toString("hex"));
        else model.set(key.toString("hex"), value.toString("hex"));
      }
    }
    batch.writeTo(disk);
    const found = Array.from(disk.scan(Buffer.alloc(0)), ({ key, value }) => [
      key.toString("hex"),
      value.toString("hex"),
    ]);
    await disk.delete();
    expect(found).toEqual([...model].sort(([left], [right]) => (left < right ? -1 : 1)));
  });
  await fc.assert(property, { ...seeded, numRuns: 40 });
});
