import { ByteReader } from "../../bytes/byte-reader.ts";
import { ByteWriter } from "../../bytes/byte-writer.ts";
import { EncodedArray } from "../../state/encoded-array.ts";
import { DIRTY } from "../../state/entry.ts";
import type { Member } from "../../state/group.ts";
import { GroupStore } from "../../state/group-store.ts";
import type { TaskState } from "../../state/task-state.ts";
import type { KeyId } from "../../state/value-codec.ts";
import { encodeValue, readItems, readValue, skipValue, writeItems, writeValue } from "../../state/value-codec.ts";
import type { Row, Value } from "../../types/value.ts";

/** A run's place in its segment is its first row's millisecond there times this, plus its order in that millisecond. */
const PLACES_PER_MS = 2 ** 21;

/** A guess at the memory that a row takes, which stands until the commit weighs its run. */
const ROOM_PER_BYTE = 3;

/** A probe reads this many runs at a time. */
const RUNS_PER_PAGE = 64;

/** Together these keep a run well within a Kafka record. A larger row stands alone. */
const [MAX_RUN_CELLS, MAX_RUN_BYTES] = [512, 1 << 17];

/** Rows end to end. Each is its time within the segment, whether it is waiting for a match, and its columns. */
class Rows extends EncodedArray {
  /** The time of the last. */
  lastMs = 0;
}

const LEADING_CELLS = 2;

/** One that comes from disk is a plain array until it is first used. */
type Run = Member<number, Rows | Value[]>;

const [scratch, loaded] = [new ByteWriter(), new ByteWriter()];
const reader = new ByteReader();
const NOT_WAITING = encodeValue(false)[0];

function skipValues(count: number): void {
  for (let left = count; left > 0; left--) skipValue(reader);
}

/** Where a row is: its run's segment and place, and its first cell there. */
export type Address = [segment: number, place: number, at: number];

/** Where a run is. */
export type Place = [segment: number, place: number];

/** `markAt` is the byte of the run that says whether it is waiting. */
export type Kept = Readonly<{ time: number; row: Row; isWaiting: boolean; run: Run; markAt: number }>;

/**
 * One side of a stream join: rows by key and time, which expire a segment at a time.
 *
 * A key's rows that come in order within one commit are stored together, as a run, since an entry costs more than a row.
 * Invariant: a run is in order of time, and spans no more than the join's window.
 */
export class KeptRows {
  private readonly runs: GroupStore<number, Rows | Value[]>;
  private readonly stride: number;

  constructor(
    private readonly state: TaskState,
    store: number,
    columns: number,
    private readonly windowMs: number,
    private readonly segmentMs: number,
  ) {
    this.runs = new GroupStore(state, store);
    this.stride = LEADING_CELLS + columns;
  }

  add(id: KeyId, time: number, isWaiting: boolean, row: Row): Address {
    const { runs, stride } = this;
    const segment = Math.floor(time / this.segmentMs);
    const offsetMs = (time - segment * this.segmentMs) | 0;
    const group = runs.group(id, segment);
    let run = group?.last();
    scratch.length = 0;
    writeValue(scratch, offsetMs);
    writeValue(scratch, isWaiting);
    writeItems(scratch, row, stride - LEADING_CELLS);
    if (run === undefined || !this.takes(run, offsetMs, scratch.length)) {
      const first = offsetMs * PLACES_PER_MS;
      const place = Math.max(first, (group?.below(first + PLACES_PER_MS)?.key ?? -1) + 1);
      if (place >= first + PLACES_PER_MS)
        throw new Error(`A join key has more than ${PLACES_PER_MS} records in one millisecond`);
      run = runs.add(id, place, new Rows(), segment);
    }
    const rows = this.rowsOf(run);
    rows.append(scratch, stride, this.state.arena);
    rows.lastMs = offsetMs;
    this.state.dirtyBytes += ROOM_PER_BYTE * scratch.length;
    return [segment, run.key, rows.count - stride];
  }

  /** The first place that a row of this time or later can be in. */
  placeOf(from: number): Place {
    const segment = Math.floor(from / this.segmentMs);
    return [segment, (from - this.windowMs - segment * this.segmentMs) * PLACES_PER_MS];
  }

  /**
   * Adds to `found` a page of the key's rows from `from` to `to`, both included, by time and then by arrival.
   * It starts at `place`, and gives the place of the next page if there is one.
   */
  read(id: KeyId, from: number, to: number, place: Place, found: Kept[]): Place | undefined {
    const { runs, segmentMs, stride } = this;
    const first = place[0];
    let isSorted = true;
    let room = RUNS_PER_PAGE;
    let next: Place | undefined;
    const last = Math.min(runs.lastSegment, Math.floor(to / segmentMs));
    for (let segment = Math.max(first, runs.firstSegment); !next && segment <= last; segment++) {
      const start = segment * segmentMs;
      const end = (to + 1 - start) * PLACES_PER_MS;
      const group = runs.group(id, segment);
      if (group === undefined) continue;
      for (const run of group.between(segment === first ? place[1] : 0, end, room)) {
        if (--room === 0) next = [segment, run.key + 1];
        const rows = this.rowsOf(run);
        if (start + rows.lastMs < from) continue;
        for (this.open(rows); reader.at < rows.end; ) {
          const time = start + (readValue(reader) as number);
          if (time > to) break;
          if (time < from) skipValues(stride - 1);
          else {
            isSorted &&= found.length === 0 || found[found.length - 1].time <= time;
            found.push(this.readKept(run, time));
          }
        }
      }
    }
    if (!isSorted) found.sort((left, right) => left.time - right.time);
    return next;
  }

  get(id: KeyId, [segment, place, at]: Address): Kept | undefined {
    const run = this.runs.group(id, segment)?.get(place);
    if (run === undefined) return undefined;
    this.open(this.rowsOf(run));
    skipValues(at);
    return this.readKept(run, segment * this.segmentMs + (readValue(reader) as number));
  }

  markMatched({ run, markAt }: Kept): void {
    const { block, start } = this.rowsOf(run);
    block.bytes[start + markAt] = NOT_WAITING;
    this.runs.update(run, run.value);
  }

  /** `dropBefore` deletes nothing for a time below this. */
  get firstExpiryMs(): number {
    return (this.runs.firstSegment + 1) * this.segmentMs + 1;
  }

  /** Gives false if it had to pause. */
  dropBefore(time: number): boolean {
    while (this.firstExpiryMs <= time) if (!this.runs.dropSegment(this.runs.firstSegment)) return false;
    return true;
  }

  /** A run that is committed stays closed: each further row would write all of it again. */
  private takes(run: Run, offsetMs: number, rowBytes: number): boolean {
    if ((run.flags & DIRTY) === 0) return false;
    const { count, length, lastMs } = this.rowsOf(run);
    return (
      count + this.stride <= MAX_RUN_CELLS &&
      length + rowBytes <= MAX_RUN_BYTES &&
      offsetMs >= lastMs &&
      offsetMs - Math.floor(run.key / PLACES_PER_MS) <= this.windowMs
    );
  }

  private rowsOf(run: Run): Rows {
    if (!Array.isArray(run.value)) return run.value;
    const [cells, rows] = [run.value, new Rows()];
    loaded.length = 0;
    writeItems(loaded, cells, cells.length);
    rows.append(loaded, cells.length, this.state.arena);
    rows.lastMs = cells[cells.length - this.stride] as number;
    run.value = rows;
    return rows;
  }

  private open({ block, start }: Rows): void {
    reader.bytes = block.bytes;
    reader.at = start;
  }

  /** The reader has just passed the row's time. */
  private readKept(run: Run, time: number): Kept {
    const markAt = reader.at - this.rowsOf(run).start;
    const isWaiting = readValue(reader) === true;
    return { time, row: readItems(reader, this.stride - LEADING_CELLS), isWaiting, run, markAt };
  }
}
