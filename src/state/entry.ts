import type { ByteReader } from "../bytes/byte-reader.ts";
import type { ByteWriter } from "../bytes/byte-writer.ts";
import type { Value } from "../types/value.ts";
import { type KeyId, writeKeyId, writeValue } from "./value-codec.ts";

/** What an entry costs on the heap, as a constant and a multiple of its encoded size. */
export const heapBytes = (encodedBytes: number): number => 160 + 3 * encodedBytes;

/** A slice of a store that expires as a whole, such as one window. A store that never expires uses only segment 0. */
export class Segment<Cached> {
  readonly cached = new Map<KeyId, Cached>();
  /** The segment that was used next, last time. */
  followedBy: Segment<Cached> | undefined = undefined;
  isDropped = false;

  constructor(
    readonly store: number,
    readonly key: number,
    /** Whether the cache holds all of it, so that a miss need not ask the disk. */
    public isComplete: boolean,
  ) {}

  /** Drops a deleted entry that the disk does not hold, or its group if that is empty and the disk holds none of it. */
  forget(deleted: Entry, isAllSaved: boolean): void {
    const cached = this.cached.get(deleted.id) as Entry | { size: number } | undefined;
    const isEmptyGroup = cached !== undefined && "size" in cached && cached.size === 0;
    if (cached === deleted || (isEmptyGroup && (isAllSaved || this.isComplete))) this.cached.delete(deleted.id);
  }

  /** Starts a stored key. The segment is written as its length and big-endian digits, which sorts by number. */
  writePrefix(out: ByteWriter): void {
    out.unsignedVarint(this.store);
    let width = 0;
    for (let rest = this.key; rest >= 1; rest /= 256) width++;
    const bytes = out.reserve(width + 1);
    bytes[out.length] = width;
    for (let at = out.length + width, rest = this.key; at > out.length; at--, rest = Math.floor(rest / 256)) {
      bytes[at] = rest & 0xff;
    }
    out.length += width + 1;
  }
}

/** Reads what `writePrefix` wrote and gives the segment's number. */
export function readPrefix(reader: ByteReader): number {
  reader.unsignedVarint();
  let segment = 0;
  for (let width = reader.bytes[reader.at++]; width > 0; width--) segment = segment * 256 + reader.bytes[reader.at++];
  return segment;
}

/**
 * One stored value, as a live object. It goes from the cache to the changelog at each commit, and to disk at a
 * checkpoint; it stays in the cache until it has reached both.
 */
export class Entry<V extends Value = Value> {
  /** Changed since the last commit. */
  isDirty = false;
  /** Committed since the last checkpoint. */
  isUnsaved = false;
  /** Whether the changelog, and the disk, hold a value that a deletion must remove. */
  isLogged: boolean;
  isOnDisk: boolean;

  constructor(
    readonly segment: Segment<unknown>,
    readonly id: KeyId,
    /** In a group store, the entry's place in its group. */
    readonly key: Value | undefined,
    /** Undefined once deleted. */
    public value: V | undefined,
    /** What the entry counts for in the cache; not zero only if it was read from disk. */
    public bytes = 0,
  ) {
    this.isLogged = this.isOnDisk = bytes > 0;
  }

  writeKey(out: ByteWriter): void {
    this.segment.writePrefix(out);
    writeKeyId(out, this.id);
    if (this.key !== undefined) writeValue(out, this.key);
  }
}
