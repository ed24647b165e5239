import { ByteWriter } from "../bytes/byte-writer.ts";
import type { Disk } from "./disk.ts";
import { EncodedArray } from "./encoded-array.ts";
import { DIRTY, type Entry, LOGGED, ON_DISK, UNSAVED } from "./entry.ts";
import { Pace } from "./pace.ts";
import { StoreGrowth } from "./store-growth.ts";
import { type RecordSink, toDisk, writeRecords } from "./stored-form.ts";
import { writeValue } from "./value-codec.ts";
import { WriteBatch } from "./write-batch.ts";

/** One in this many changed entries is weighed at once. The others wait for their commit. */
const SAMPLE_EVERY = 32;

/** The last save's batch, which is empty again. Growing one for each save would leave twice its size as garbage. */
let spareBatch: WeakRef<WriteBatch> | undefined;

export interface Evictable {
  /** Drops that share of its ids, oldest first, but stops once it `isEnough`. A share of 1 leaves nothing. */
  evict(share: number, isEnough: () => boolean): void;
}

/** Says whose file it is, and what it reflects. */
export interface Checkpointer<Checkpoint> {
  /** Throws if the file is no longer this writer's. */
  guard(found: Checkpoint | undefined): void;
  next(): Checkpoint;
}

/**
 * The one ordered store of a task, and the way of its changes: cache, then changelog, then disk. Operators use ranges
 * of it through `ValueStore`, `GroupStore` and `Timers`.
 *
 * Invariant: the disk sees only committed state. `save` follows a commit with no change in between.
 */
export class TaskState<Checkpoint = unknown> {
  /** An estimate of the heap that the cached entries took at their last commit. */
  cachedBytes = 0;
  /** A guess at what the changes since then have added. */
  dirtyBytes = 0;
  /** What has been read back from the disk, since the last eviction. */
  loadedBytes = 0;
  /** The most that one entry has weighed. An entry is cached whole or not at all. */
  largestBytes = 0;
  readonly stores: Evictable[] = [];
  readonly pace = new Pace();
  readonly growth = new StoreGrowth();
  /** Where `EncodedArray`s grow between commits. */
  arena = new ByteWriter();
  private dirty: Entry[] = [];
  private unsaved: Entry[] = [];
  /** How many of `unsaved` were deleted before they ever reached the disk. */
  private deadCount = 0;
  private record = new ByteWriter();

  constructor(readonly disk: Disk<Checkpoint>) {}

  get heldBytes(): number {
    return this.cachedBytes + this.dirtyBytes;
  }

  get hasUnsaved(): boolean {
    return this.unsaved.length > 0;
  }

  get isDirty(): boolean {
    return this.dirty.length > 0;
  }

  /** Call after changing an entry's value, in place or not. */
  touch(entry: Entry): void {
    if (entry.flags & DIRTY) return;
    entry.flags |= DIRTY;
    if (this.dirty.push(entry) % SAMPLE_EVERY === 0)
      this.dirtyBytes += SAMPLE_EVERY * Math.max(0, entry.weigh() - entry.bytes);
  }

  /** Ends the changes of one commit. Each changed entry is logged once, however often it changed. */
  flush(changelog?: RecordSink): void {
    for (const entry of this.dirty) {
      const exists = entry.value !== undefined;
      if (changelog && (exists || entry.flags & LOGGED)) {
        this.write(entry, changelog);
        this.growth.note(entry.segment.store, exists ? (entry.flags & LOGGED ? 0 : 1) : -1, this.record.length);
      }
      entry.flags = (entry.flags & ~(DIRTY | LOGGED)) | (exists ? LOGGED : 0);
      if (!exists && !(entry.flags & ON_DISK)) {
        if (entry.flags & UNSAVED) this.deadCount++;
        this.forget(entry, false);
        continue;
      }
      if (entry.value instanceof EncodedArray) entry.value.settle();
      // An entry that must still be deleted from disk is held until the next checkpoint.
      const bytes = entry.weigh();
      this.cachedBytes += bytes - entry.bytes;
      entry.bytes = bytes;
      if (bytes > this.largestBytes) this.largestBytes = bytes;
      if (!(entry.flags & UNSAVED)) this.unsaved.push(entry);
      entry.flags |= UNSAVED;
    }
    this.dirty = [];
    this.dirtyBytes = 0;
    if (this.arena.bytes.length > 8 * this.arena.length + 4096) this.arena = new ByteWriter();
    this.arena.length = 0;
    if (this.record.bytes.length > 1 << 20) this.record = new ByteWriter();
    if (this.deadCount <= this.unsaved.length / 8) return;
    this.unsaved = this.unsaved.filter((entry) => entry.value !== undefined || entry.flags & ON_DISK);
    this.deadCount = 0;
  }

  /** Writes the committed changes to disk, and then the checkpoint. */
  save(checkpointer: Checkpointer<Checkpoint>): void {
    if (this.isDirty) throw new Error("State was about to be saved ahead of its commit");
    const { disk, unsaved } = this;
    const batch = spareBatch?.deref() ?? new WriteBatch();
    spareBatch = undefined;
    const sink = toDisk(batch);
    const guard = (found: Checkpoint | undefined): void => checkpointer.guard(found);
    const put = (entry: Entry): void => {
      const pieces = this.write(entry, sink);
      // V8 throws away all the code that reads a field when that is first stored to, even with the same value.
      if (pieces !== entry.pieces) entry.pieces = pieces;
      if (batch.isFull) batch.writeTo(disk, guard);
    };
    // Deletions go first: a key may have been deleted through one entry and set again through another.
    for (const entry of unsaved) if (entry.value === undefined && entry.flags & ON_DISK) put(entry);
    for (const entry of unsaved) if (entry.value !== undefined) put(entry);
    batch.writeTo(disk, guard);
    spareBatch = new WeakRef(batch);
    disk.write((found) => {
      guard(found);
      return checkpointer.next();
    });
    for (const entry of unsaved) {
      entry.flags = (entry.flags & ~(UNSAVED | ON_DISK)) | (entry.value === undefined ? 0 : ON_DISK);
      if (entry.value === undefined) this.forget(entry, true);
    }
    this.unsaved = [];
    this.deadCount = 0;
  }

  /** Drops a share of each store from the cache, provided that all changes are on disk. */
  evict(share: number, isEnough: () => boolean): void {
    if (!this.isDirty && !this.hasUnsaved) for (const store of this.stores) store.evict(share, isEnough);
  }

  /** Stops counting an entry that has left the cache. */
  release(entry: Entry): void {
    this.cachedBytes -= entry.bytes;
    entry.bytes = 0;
  }

  private forget(deleted: Entry, isAllSaved: boolean): void {
    this.release(deleted);
    deleted.segment.forget(deleted, isAllSaved);
  }

  /** Gives the number of pieces that the entry's value now has. */
  private write(entry: Entry, sink: RecordSink): number {
    const { record } = this;
    record.length = 0;
    entry.writeKey(record);
    const keyLength = record.length;
    if (entry.value !== undefined) writeValue(record, entry.value);
    const pieces = writeRecords(record, keyLength, entry.pieces, sink);
    if (pieces > entry.pieces) entry.pieces = pieces;
    return pieces;
  }
}
