/** Changes that wait in a scratch file, as sorted runs, to be merged. A record is the key's length, the value's, and both. */
import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ByteWriter } from "../bytes/byte-writer.ts";
import { WordCache, wordsOf } from "../bytes/words.ts";
import { compareBytes } from "./key-sort.ts";

/** Stands for the end of the value, in a change that deletes its key. */
export const DELETED = -1;

/** Walks changes in key order, one for each key. The value follows the key, and both are valid until `next`. */
export interface Changes {
  readonly bytes: Buffer;
  readonly keyStart: number;
  readonly keyEnd: number;
  readonly valueEnd: number;
  /** Moves to the next change, and first to the first; false when there is no more. */
  next(): boolean;
}

const [HEAD_BYTES, READ_BYTES, WRITE_BYTES] = [8, 1 << 15, 1 << 18];

class RunReader implements Changes {
  bytes = Buffer.allocUnsafeSlow(READ_BYTES);
  keyStart = 0;
  keyEnd = 0;
  valueEnd = 0;
  words = wordsOf(this.bytes);
  /** The part of `bytes` that is read from the file and not yet passed. */
  private at = 0;
  private filled = 0;

  constructor(
    private readonly file: number,
    private position: number,
    private readonly end: number,
    /** A later run's change to a key wins. */
    readonly age: number,
  ) {}

  next(): boolean {
    if (this.at === this.filled && this.position === this.end) return false;
    if (this.filled - this.at < HEAD_BYTES) this.refill(HEAD_BYTES);
    const keyLength = this.words.getInt32(this.at);
    const valueLength = this.words.getInt32(this.at + 4);
    const size = HEAD_BYTES + keyLength + Math.max(0, valueLength);
    if (this.filled - this.at < size) this.refill(size);
    this.keyStart = this.at + HEAD_BYTES;
    this.keyEnd = this.keyStart + keyLength;
    this.at += size;
    this.valueEnd = valueLength === DELETED ? DELETED : this.at;
    return true;
  }

  private refill(needed: number): void {
    const size = Math.max(needed, READ_BYTES);
    const bytes = size === this.bytes.length ? this.bytes : Buffer.allocUnsafeSlow(size);
    this.filled = this.bytes.copy(bytes, 0, this.at, this.filled);
    [this.bytes, this.words, this.at] = [bytes, wordsOf(bytes), 0];
    const read = readSync(
      this.file,
      bytes,
      this.filled,
      Math.min(size - this.filled, this.end - this.position),
      this.position,
    );
    this.position += read;
    this.filled += read;
    if (this.filled < needed) throw new Error("A scratch file of sorted changes ends too soon");
  }
}

/** The keys that meet in a merge are close, and share most of their bytes, so those are passed four at a time. */
function compareKeys(left: RunReader, right: RunReader): number {
  const lastWord = Math.min(left.keyEnd - left.keyStart, right.keyEnd - right.keyStart) - 4;
  let at = 0;
  for (; at <= lastWord; at += 4) {
    const first = left.words.getUint32(left.keyStart + at);
    const second = right.words.getUint32(right.keyStart + at);
    if (first !== second) return first < second ? -1 : 1;
  }
  return compareBytes(left.bytes, left.keyStart + at, left.keyEnd, right.bytes, right.keyStart + at, right.keyEnd);
}

function comesFirst(left: RunReader, right: RunReader): boolean {
  const order = compareKeys(left, right);
  return order === 0 ? left.age < right.age : order < 0;
}

/** Merges runs through a binary heap. */
class Merge implements Changes {
  bytes: Buffer = Buffer.alloc(0);
  keyStart = 0;
  keyEnd = 0;
  valueEnd = 0;
  /** The run whose change is in view. It is out of the heap until it moves on. */
  private current: RunReader | undefined = undefined;
  private readonly heap: RunReader[];

  constructor(runs: readonly RunReader[]) {
    this.heap = runs.filter((run) => run.next()).sort((left, right) => (comesFirst(left, right) ? -1 : 1));
  }

  next(): boolean {
    const { heap } = this;
    for (;;) {
      const run = this.takeLeast(this.current?.next() ? this.current : heap.pop());
      this.current = run;
      if (run === undefined) return false;
      if (heap.length > 0 && compareKeys(run, heap[0]) === 0) continue;
      this.bytes = run.bytes;
      this.keyStart = run.keyStart;
      this.keyEnd = run.keyEnd;
      this.valueEnd = run.valueEnd;
      return true;
    }
  }

  /** Adds `run` to the heap, and takes out the one whose change comes first. */
  private takeLeast(run: RunReader | undefined): RunReader | undefined {
    const { heap } = this;
    if (run === undefined || heap.length === 0 || comesFirst(run, heap[0])) return run;
    const least = heap[0];
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && comesFirst(heap[child + 1], heap[child])) child++;
      if (comesFirst(run, heap[child])) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = run;
    return least;
  }
}

export class SortedRuns {
  private readonly file: number;
  /** Where each run starts, and then where the last ends. */
  private readonly bounds = [0];

  /** The file loses its name at once, so that nothing is left of it after a crash. It is in `open` until it is closed. */
  constructor(
    directory: string,
    private readonly open: Set<SortedRuns>,
  ) {
    const path = join(directory, `${randomUUID()}.runs`);
    mkdirSync(directory, { recursive: true });
    this.file = openSync(path, "wx+");
    rmSync(path, { force: true });
    open.add(this);
  }

  get count(): number {
    return this.bounds.length - 1;
  }

  add(changes: Changes): void {
    const out = new ByteWriter(2 * WRITE_BYTES);
    const words = new WordCache();
    let end = this.bounds[this.count];
    for (let hasMore = changes.next(); hasMore; ) {
      const { bytes, keyStart, keyEnd, valueEnd } = changes;
      out.int32(keyEnd - keyStart);
      out.int32(valueEnd === DELETED ? DELETED : valueEnd - keyEnd);
      out.copyFrom(words.of(bytes), keyStart, Math.max(keyEnd, valueEnd));
      hasMore = changes.next();
      if (hasMore && out.length < WRITE_BYTES) continue;
      writeFileSync(this.file, out.view());
      end += out.length;
      out.length = 0;
    }
    this.bounds.push(end);
  }

  merge(): Changes {
    const { file, bounds } = this;
    return new Merge(bounds.slice(1).map((end, run) => new RunReader(file, bounds[run], end, run)));
  }

  close(): void {
    if (this.open.delete(this)) closeSync(this.file);
  }
}
