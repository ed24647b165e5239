import type { Input } from "../../dataflow/wiring.ts";
import { after, type Disk, type DiskEntry } from "../../state/disk.ts";
import { EntryPage } from "../../state/disk-codec.ts";
import type { Row, Value } from "../../types/value.ts";
import { Feed } from "../feed.ts";
import { type CopyCheckpoint, headOf, ORDERED_KEY_BYTES, openRow, PARTITION_BYTES, rowKey } from "./table-copy.ts";

/** Whole keys, with inclusive bounds on the starts of their windows; or inclusive bounds on the key's first column. */
export type RowRange = Readonly<{ keys?: readonly Row[]; from?: Value; to?: Value }>;

/** A read transaction held for long keeps the writer from reusing pages, so a scan reads this much at a time. */
const [ROWS_PER_READ, BYTES_PER_READ] = [512, 1 << 18];

type CopyDisk = Disk<CopyCheckpoint>;

function checkpointOf(disk: CopyDisk, generation?: string, checkpoint = disk.checkpoint()): CopyCheckpoint {
  if (checkpoint && checkpoint.generation === (generation ?? checkpoint.generation)) return checkpoint;
  throw new Error("The table was dropped, or is being loaded again, so the query cannot finish");
}

/** The stretches of the file that hold a range: each from one key up to, but not including, another. */
function spansOf({ keys = [[]], from, to }: RowRange): [Buffer, Buffer][] {
  const ordered = (key: Row, bound: Value | undefined): Buffer =>
    rowKey(bound === undefined ? key : [...key, bound]).subarray(0, ORDERED_KEY_BYTES);
  const spans = keys.map((key): [Buffer, Buffer] => [ordered(key, from), after(ordered(key, to))]);
  // Keys that are too long to tell apart in order share one span.
  return spans.length > 1 ? [...new Map(spans.map((span) => [span[0].toString("latin1"), span])).values()] : spans;
}

/** Fills `page` with the range's entries again and again. It holds no transaction in between. */
function* pagesIn(disk: CopyDisk, range: RowRange, generation: string, page: EntryPage): Generator<EntryPage> {
  for (const [start, end] of spansOf(range)) {
    for (let from: Buffer | undefined = start; from; ) {
      from = disk.read(page, from, end, ROWS_PER_READ, BYTES_PER_READ);
      yield page;
      if (from) checkpointOf(disk, generation);
    }
  }
}

export function* entriesIn(disk: CopyDisk, range: RowRange): Generator<DiskEntry> {
  for (const page of pagesIn(disk, range, checkpointOf(disk).generation, new EntryPage())) {
    for (let index = 0; index < page.count; index++)
      yield { key: Buffer.from(page.keyAt(index)), value: Buffer.from(page.valueAt(index)) };
  }
}

/** Of the entries that one key has in several partitions, the latest stands. */
function* latestOfEachKey(entries: Iterable<DiskEntry>): Generator<Buffer> {
  let key: Buffer | undefined;
  let rivals: Buffer[] = [];
  function* winner(): Generator<Buffer> {
    const heads = rivals.map((row) => ({ row, ...headOf(row) }));
    // A row from before the copy was scattered gives way to any later record of its own partition.
    const standing = heads.filter(
      (head, at) => !heads.slice(at + 1).some(({ partition }) => partition === head.partition),
    );
    const last = standing.sort((left, right) => left.time - right.time || left.partition - right.partition).at(-1);
    if (last && !last.isDeleted) yield last.row;
  }
  for (const entry of entries) {
    const own = headOf(entry.value).isScattered ? entry.key.subarray(0, -PARTITION_BYTES) : entry.key;
    if (key && !own.equals(key)) {
      yield* winner();
      rivals = [];
    }
    key = own;
    rivals.push(entry.value);
  }
  yield* winner();
}

/** Gives each row that is there as a page of its own. */
function* asPages(rows: Iterable<Buffer | undefined>, page: EntryPage): Generator<EntryPage> {
  for (const row of rows) if (row !== undefined) yield page.holdOnly(row);
}

function* rowsOf(disk: CopyDisk, keys: readonly Row[]): Generator<Buffer | undefined> {
  for (const key of keys) yield disk.get(rowKey(key));
}

/** The present rows of a table that are in a range, and perhaps others, as records. */
export class SnapshotFeed extends Feed {
  readonly position = 0;
  hasEnded = false;
  private readonly page = new EntryPage();
  private pages: Iterator<EntryPage> = [].values();
  private taken = 0;
  private horizonMs = Number.NEGATIVE_INFINITY;
  private isTidy = true;

  constructor(private readonly input: Input) {
    super([input], 0);
  }

  /** Starts anew. `isChecked` says that this thread has just found the copy ready, which spares taking a new snapshot. */
  open(disk: CopyDisk, range: RowRange, isChecked = false): this {
    const { generation, notes } = checkpointOf(disk, undefined, isChecked ? disk.storedCheckpoint() : undefined);
    const isWindowed = this.input.node.window !== undefined;
    const { page } = this;
    if (notes.isScattered) this.pages = asPages(latestOfEachKey(entriesIn(disk, range)), page);
    else if (range.keys && !isWindowed) this.pages = asPages(rowsOf(disk, range.keys), page);
    else this.pages = pagesIn(disk, range, generation, page);
    if (isWindowed) this.horizonMs = notes.horizonMs;
    this.isTidy = !notes.isScattered;
    this.hasEnded = this.hasRecord = false;
    this.taken = page.count;
    return this;
  }

  advance(): boolean {
    const { page } = this;
    this.time = Number.NaN;
    this.hasRecord = false;
    while (!this.hasRecord && !this.hasEnded) {
      if (this.taken < page.count)
        this.hasRecord = openRow(page, this.taken++, this.cursor, this.horizonMs, this.isTidy);
      else {
        this.hasEnded = this.pages.next().done === true;
        this.taken = 0;
      }
    }
    return this.hasRecord;
  }

  close(): void {}
}
