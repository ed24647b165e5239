import { ByteReader } from "../../bytes/byte-reader.ts";
import { ByteWriter } from "../../bytes/byte-writer.ts";
import type { ColumnUse } from "../../formats/format.ts";
import { EncodedArray } from "../../state/encoded-array.ts";
import { DIRTY, type Entry } from "../../state/entry.ts";
import { rowReader, rowWriter } from "../../state/row-codec.ts";
import type { TaskState } from "../../state/task-state.ts";
import { type KeyId, keyId, readValue, writeItems, writeValue } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import type { Row, Value } from "../../types/value.ts";

/** Each commit writes a changed run whole, so one that has been committed takes further rows only while it is small. */
const [MAX_RUN_BYTES, MAX_REOPENED_BYTES] = [4096, 384];

/** So many of the small runs that a thread read last stay decoded, for a row that many events are matched with. */
const DECODED_RUNS = 512;

/** A guess at the memory that a row takes, which stands until the commit weighs its run. */
const ROOM_PER_BYTE = 3;

/** `key` is the event's identity, if the join gives a table: a text, or NULL until it is first needed. */
export type Event = Readonly<{ key: Row; value: readonly [row: Row, time: number, matches: 0] }>;

const CELLS_PER_EVENT = 3;

/** Its number among the runs of its join key, and then each event's identity, row and time. */
class Run extends EncodedArray {
  number = 0;
  decoded: Event[] | undefined = undefined;
}

/** One that comes from disk is a plain array until it is first used. */
type Stored = Run | Value[];

const [scratch, reader] = [new ByteWriter(), new ByteReader()];

const decodedRuns: Run[] = [];
let nextPlace = 0;

function keepDecoded(run: Run, events: Event[]): void {
  if (nextPlace < decodedRuns.length) decodedRuns[nextPlace].decoded = undefined;
  decodedRuns[nextPlace] = run;
  nextPlace = (nextPlace + 1) % DECODED_RUNS;
  run.decoded = events;
}

/**
 * A side of a join whose rows never change: each join key's events in the order of their arrival.
 *
 * They are kept as bytes, in runs, since an entry costs more than a row. A key's last run is found by the key alone, and
 * says how many full ones come before it, so neither adding nor reading needs a cursor.
 */
export class EventRows {
  private readonly last: ValueStore<Stored>;
  private readonly full: ValueStore<Stored>;
  private readonly writeRow: (out: ByteWriter, row: Row) => void;
  private readonly readRow: (reader: ByteReader) => Value;

  constructor(
    private readonly state: TaskState,
    [lastStore, fullStore]: readonly number[],
    uses: readonly ColumnUse[],
  ) {
    this.last = new ValueStore(state, lastStore);
    this.full = new ValueStore(state, fullStore);
    this.writeRow = rowWriter(uses.map((use) => use !== "skip"));
    this.readRow = rowReader(uses.length);
  }

  add(joinKey: Row, id: KeyId, identity: Row, row: Row, time: number): void {
    const entry = this.last.entry(id);
    let run = entry.value === undefined ? undefined : this.open(entry);
    if (run !== undefined && run.length > (entry.flags & DIRTY ? MAX_RUN_BYTES : MAX_REOPENED_BYTES)) {
      this.full.swap(keyId([...joinKey, run.number]), run);
      run = this.runOf([run.number + 1]);
    }
    scratch.length = 0;
    if (run === undefined) writeValue(scratch, 0);
    writeValue(scratch, identity.length === 0 ? null : identity[0]);
    this.writeRow(scratch, row);
    writeValue(scratch, time);
    const cells = CELLS_PER_EVENT + (run === undefined ? 1 : 0);
    run ??= new Run();
    run.append(scratch, cells, this.state.arena);
    run.decoded = undefined;
    this.last.set(entry, run);
    this.state.dirtyBytes += ROOM_PER_BYTE * scratch.length;
  }

  /** The events of the key's run of this number, counted from 0. Undefined past the last. */
  read(joinKey: Row, id: KeyId, number: number): readonly Event[] | undefined {
    const entry = this.last.existing(id);
    const last = entry && this.open(entry);
    if (last === undefined || number > last.number) return undefined;
    const run = number === last.number ? last : this.open(this.full.entry(keyId([...joinKey, number])));
    return run.decoded ?? this.decode(run);
  }

  /** Stores a run again, after its events have been changed in place. */
  rewrite(joinKey: Row, id: KeyId, number: number, events: readonly Event[]): void {
    const last = this.last.entry(id);
    const [store, entry] =
      this.open(last).number === number ? [this.last, last] : [this.full, this.full.entry(keyId([...joinKey, number]))];
    store.set(entry, this.runOf([number, ...events.flatMap(({ key, value }) => [key[0], value[0], value[1]])]));
  }

  private open(entry: Entry<Stored>): Run {
    if (Array.isArray(entry.value)) entry.value = this.runOf(entry.value);
    return entry.value as Run;
  }

  private runOf(cells: Value[]): Run {
    const run = new Run();
    scratch.length = 0;
    writeItems(scratch, cells, cells.length);
    run.append(scratch, cells.length, this.state.arena);
    run.number = cells[0] as number;
    return run;
  }

  private decode(run: Run): Event[] {
    const events: Event[] = [];
    reader.bytes = run.block.bytes;
    reader.at = run.start;
    for (readValue(reader); reader.at < run.end; ) {
      const key = [readValue(reader)];
      events.push({ key, value: [this.readRow(reader) as Row, readValue(reader) as number, 0] });
    }
    if (run.length <= MAX_REOPENED_BYTES) keepDecoded(run, events);
    return events;
  }
}
