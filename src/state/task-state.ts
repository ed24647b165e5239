import { ByteWriter } from "../bytes/byte-writer.ts";
import type { Disk } from "./disk.ts";
import { type Entry, heapBytes } from "./entry.ts";
import { writeValue } from "./value-codec.ts";

/** Takes one changelog record: the key is the first `keyLength` bytes of `record`, and the value is the rest, if any. */
export type Changelog = (record: ByteWriter, keyLength: number) => void;

export interface Evictable {
  evict(isEnough: () => boolean): void;
}

/**
 * The stores of one task, and the way of their changes to the changelog and the disk.
 *
 * Invariant: the disk sees only committed state. `save` follows a commit with no change in between.
 */
export class TaskState<Checkpoint = unknown> {
  /** An estimate of the heap that the cached entries take. */
  cachedBytes = 0;
  readonly stores: Evictable[] = [];
  private dirty: Entry[] = [];
  private growthCount = 0;
  private unsaved: Entry[] = [];
  /** How many of `unsaved` were deleted before they ever reached the disk. */
  private deadCount = 0;
  /** Prefixes under which all that the disk holds is deleted, before any entry's change: since the last commit, and before. */
  private readonly dirtyPrefixes: Buffer[] = [];
  private unsavedPrefixes: Buffer[] = [];
  private readonly record = new ByteWriter();

  constructor(readonly disk: Disk<Checkpoint>) {}

  get hasUnsaved(): boolean {
    return this.unsaved.length + this.unsavedPrefixes.length > 0;
  }

  get dirtyCount(): number {
    return this.dirty.length + this.dirtyPrefixes.length;
  }

  /** A rough guess at the heap that the changes since the last commit take. Only `flush` weighs them. */
  get dirtyBytes(): number {
    return heapBytes(64) * (this.dirty.length + this.growthCount);
  }

  /** Call after adding a row to an entry that is dirty already. */
  noteGrowth(): void {
    this.growthCount++;
  }

  /** Call after changing an entry's value, in place or not. */
  touch(entry: Entry): void {
    if (entry.isDirty) return;
    entry.isDirty = true;
    this.dirty.push(entry);
  }

  /** Deletes the keys on disk that start with `prefix`. The caller must not read them again. */
  deleteStored(prefix: Buffer): void {
    this.dirtyPrefixes.push(prefix);
  }

  /** Ends the changes of one commit. Each changed entry is logged once, however often it changed. */
  flush(changelog?: Changelog): void {
    const { record } = this;
    for (const prefix of this.dirtyPrefixes.splice(0)) {
      if (changelog) this.logDeletions(prefix, changelog);
      this.unsavedPrefixes.push(prefix);
    }
    for (const entry of this.dirty) {
      entry.isDirty = false;
      const exists = entry.value !== undefined;
      if (exists || entry.isLogged) {
        const keyLength = this.encode(entry);
        changelog?.(record, keyLength);
      }
      entry.isLogged = exists;
      if (!exists && !entry.isOnDisk) {
        if (entry.isUnsaved) this.deadCount++;
        this.forget(entry, false);
        continue;
      }
      // An entry that must still be deleted from disk is held until the next checkpoint.
      const bytes = heapBytes(exists ? record.length : 0);
      this.cachedBytes += bytes - entry.bytes;
      entry.bytes = bytes;
      if (!entry.isUnsaved) this.unsaved.push(entry);
      entry.isUnsaved = true;
    }
    this.dirty = [];
    this.growthCount = 0;
    if (this.deadCount <= this.unsaved.length / 2) return;
    this.unsaved = this.unsaved.filter((entry) => entry.value !== undefined || entry.isOnDisk);
    this.deadCount = 0;
  }

  /** Writes the committed changes to disk, together with the checkpoint that `mark` gives. */
  save(mark: (previous: Checkpoint | undefined) => Checkpoint): void {
    if (this.dirtyCount > 0) throw new Error("State was about to be saved ahead of its commit");
    const { record, unsaved } = this;
    const put = (entry: Entry): void => {
      const keyLength = this.encode(entry);
      const value = entry.value === undefined ? null : record.bytes.subarray(keyLength, record.length);
      this.disk.put(record.bytes.subarray(0, keyLength), value);
    };
    // Deletions go first: a key may have been deleted through one entry and set again through another.
    const deletions = unsaved.filter((entry) => entry.value === undefined && entry.isOnDisk);
    const updates = unsaved.filter((entry) => entry.value !== undefined);
    this.disk.write((previous) => {
      const checkpoint = mark(previous);
      for (const prefix of this.unsavedPrefixes) this.disk.deleteAll(prefix);
      deletions.forEach(put);
      updates.forEach(put);
      return checkpoint;
    });
    for (const entry of unsaved) {
      entry.isUnsaved = false;
      entry.isOnDisk = entry.value !== undefined;
      if (!entry.isOnDisk) this.forget(entry, true);
    }
    this.unsaved = [];
    this.unsavedPrefixes = [];
    this.deadCount = 0;
  }

  /** Drops entries from the cache until `isEnough`, provided that all changes are on disk. */
  evict(isEnough: () => boolean): void {
    if (this.dirtyCount === 0 && !this.hasUnsaved) for (const store of this.stores) store.evict(isEnough);
  }

  /** Stops counting an entry that has left the cache. */
  release(entry: Entry): void {
    this.cachedBytes -= entry.bytes;
    entry.bytes = 0;
  }

  private logDeletions(prefix: Buffer, changelog: Changelog): void {
    const { record } = this;
    for (const { key } of this.disk.scan(prefix)) {
      record.length = 0;
      record.copy(key);
      changelog(record, key.length);
    }
  }

  private forget(deleted: Entry, isAllSaved: boolean): void {
    this.release(deleted);
    deleted.segment.forget(deleted, isAllSaved);
  }

  private encode(entry: Entry): number {
    const { record } = this;
    record.length = 0;
    entry.writeKey(record);
    const keyLength = record.length;
    if (entry.value !== undefined) writeValue(record, entry.value);
    return keyLength;
  }
}
