import type { Disk, DiskEntry } from "../state/disk.ts";
import type { Row, Value } from "../types/value.ts";
import { type CopyCheckpoint, rowKey, windowEndOf } from "./table-copy.ts";

/** Whole keys, or inclusive bounds on the key's first column. */
export type RowRange = Readonly<{ keys: readonly Row[] } | { from?: Value; to?: Value }>;

/** A read transaction held for long keeps the writer from reusing pages, so a scan reads this many rows at a time. */
const ROWS_PER_READ = 512;

function checkpointOf(disk: Disk<CopyCheckpoint>, generation?: string): CopyCheckpoint {
  const checkpoint = disk.checkpoint();
  if (checkpoint && checkpoint.generation === (generation ?? checkpoint.generation)) return checkpoint;
  throw new Error("The table was dropped, or is being loaded again, so the query cannot finish");
}

function* scanFrom(disk: Disk<CopyCheckpoint>, prefix: Buffer, from: Buffer): Generator<DiskEntry> {
  const { generation } = checkpointOf(disk);
  for (let start = from, isResumed = false; ; isResumed = true) {
    checkpointOf(disk, generation);
    const entries: DiskEntry[] = [];
    for (const entry of disk.scan(prefix, start, isResumed)) if (entries.push(entry) === ROWS_PER_READ) break;
    yield* entries;
    if (entries.length < ROWS_PER_READ) return;
    start = entries[ROWS_PER_READ - 1].key;
  }
}

function* rowsIn(
  disk: Disk<CopyCheckpoint>,
  partition: number,
  range: RowRange,
  isWindowed: boolean,
): Generator<Buffer> {
  if ("keys" in range) {
    for (const key of range.keys.map((key) => rowKey(partition, key))) {
      const found = isWindowed ? undefined : disk.get(key);
      if (found) yield Buffer.from(found.subarray(0, found.length));
      if (isWindowed) for (const { value } of scanFrom(disk, key, key)) yield value;
    }
    return;
  }
  const last = range.to === undefined ? undefined : rowKey(partition, [range.to]).subarray(0, 1000);
  for (const { key, value } of scanFrom(
    disk,
    rowKey(partition, []),
    rowKey(partition, range.from === undefined ? [] : [range.from]),
  )) {
    if (last && last.compare(key, 0, Math.min(key.length, last.length)) < 0) return;
    yield value;
  }
}

/** The rows of a table's copy, partition by partition in key order. Any partition may hold a key: producers choose. */
export function* readRows(
  disk: Disk<CopyCheckpoint>,
  range: RowRange,
  isWindowed: boolean,
): Generator<[partition: number, row: Buffer]> {
  const { positions, horizonMs } = checkpointOf(disk);
  for (const partition of positions.keys()) {
    for (const row of rowsIn(disk, partition, range, isWindowed))
      if (!isWindowed || windowEndOf(row) >= horizonMs) yield [partition, row];
  }
}
