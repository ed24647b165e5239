import { ByteReader } from "../bytes/byte-reader.ts";
import { ByteWriter } from "../bytes/byte-writer.ts";
import type { Value } from "../types/value.ts";
import { Entry, heapBytes, readPrefix, Segment } from "./entry.ts";
import { SortedMap } from "./sorted-map.ts";
import type { Evictable, TaskState } from "./task-state.ts";
import { decodeValue, type KeyId, readKeyId, readValue, writeKeyId } from "./value-codec.ts";

const scratch = new ByteWriter();

/**
 * A write-back cache over the disk, in numbered segments. `Cached` is what one key holds.
 *
 * Invariant: a key is evicted only when all the task's changes are saved, so a miss can trust the disk.
 */
export abstract class SegmentedStore<Cached, V extends Value> implements Evictable {
  private readonly segments = new Map<number, Segment<Cached>>();
  private readonly ordered = new SortedMap<Segment<Cached>>();
  private recent: Segment<Cached> | undefined;

  /** `store` is unique in the task. */
  constructor(
    protected readonly state: TaskState,
    private readonly store: number,
  ) {
    state.stores.push(this);
    scratch.length = 0;
    scratch.unsignedVarint(store);
    const prefix = scratch.take();
    for (let next = 0; ; ) {
      const [found] = state.disk.scan(prefix, this.storedKey(new Segment(store, next, false)));
      if (!found) break;
      next = this.addSegment(readPrefix(new ByteReader(found.key)), false).key + 1;
    }
  }

  /** The lowest segment's number; infinity if there is none. */
  get firstSegment(): number {
    return this.ordered.first()?.key ?? Number.POSITIVE_INFINITY;
  }

  /** Deletes a whole segment, after showing each of its entries to `visit`. What is only on disk never enters the cache. */
  dropSegment(number: number, visit?: (entry: Entry<V>) => void): void {
    const segment = this.segments.get(number);
    if (!segment) return;
    this.segments.delete(number);
    this.ordered.delete(segment);
    this.recent = segment.followedBy = undefined;
    segment.isDropped = true;
    for (const cached of segment.cached.values()) {
      for (const entry of this.entriesOf(cached)) {
        if (entry.value === undefined) continue;
        visit?.(entry);
        entry.value = undefined;
        // Left to the deletion of all that the disk holds, below.
        if (!segment.isComplete && entry.isOnDisk) entry.isLogged = entry.isOnDisk = false;
        this.state.touch(entry);
      }
    }
    if (!segment.isComplete) this.dropStored(segment, visit);
    segment.cached.clear();
  }

  private dropStored(segment: Segment<Cached>, visit?: (entry: Entry<V>) => void): void {
    this.state.deleteStored(Buffer.from(this.storedKey(segment)));
    if (!visit) return;
    for (const entry of this.stored(segment, undefined, segment.cached)) {
      visit(entry);
      this.state.release(entry);
    }
  }

  evict(isEnough: () => boolean): void {
    for (const segment of this.ordered.all()) {
      for (const [id, cached] of segment.cached) {
        if (isEnough()) return;
        if (this.spares(cached)) continue;
        for (const entry of this.entriesOf(cached)) this.state.release(entry);
        segment.cached.delete(id);
        segment.isComplete = false;
      }
    }
  }

  /** Whether eviction should pass this key over for now. */
  protected spares(_cached: Cached): boolean {
    return false;
  }

  protected abstract entriesOf(cached: Cached): readonly Entry<V>[];

  protected findSegment(number: number): Segment<Cached> | undefined {
    const { recent } = this;
    if (recent !== undefined && recent.key === number) return recent;
    // Hopping windows come round in the same order for record after record.
    const guess = recent?.followedBy;
    this.recent = guess !== undefined && guess.key === number && !guess.isDropped ? guess : this.segments.get(number);
    if (recent !== undefined) recent.followedBy = this.recent;
    return this.recent;
  }

  protected segment(number: number): Segment<Cached> {
    return this.findSegment(number) ?? this.addSegment(number, true);
  }

  /** Valid until the next call. */
  protected storedKey(segment: Segment<Cached>, id?: KeyId): Buffer {
    scratch.length = 0;
    segment.writePrefix(scratch);
    if (id !== undefined) writeKeyId(scratch, id);
    return scratch.view();
  }

  protected loaded(segment: Segment<Cached>, id: KeyId, member: Value | undefined, bytes: Buffer): Entry<V> {
    const entry = new Entry(segment, id, member, decodeValue(bytes) as V, heapBytes(bytes.length + 16));
    this.state.cachedBytes += entry.bytes;
    return entry;
  }

  /** The entries on disk of one key, or of all keys that are not in `except`. */
  protected *stored(segment: Segment<Cached>, id?: KeyId, except?: ReadonlyMap<KeyId, Cached>): Generator<Entry<V>> {
    for (const { key, value } of this.state.disk.scan(Buffer.from(this.storedKey(segment, id)))) {
      const reader = new ByteReader(key);
      readPrefix(reader);
      const found = readKeyId(reader);
      if (except?.has(found)) continue;
      yield this.loaded(segment, found, reader.at < key.length ? readValue(reader) : undefined, value);
    }
  }

  private addSegment(number: number, isComplete: boolean): Segment<Cached> {
    const segment = new Segment<Cached>(this.store, number, isComplete);
    this.segments.set(number, segment);
    this.ordered.add(segment);
    return segment;
  }
}
