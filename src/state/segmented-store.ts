import type { Value } from "../types/value.ts";
import { Entry, type Home, LOGGED, ON_DISK } from "./entry.ts";
import { IdFilter } from "./id-filter.ts";
import { hashOf, IdTable } from "./id-table.ts";
import { SortedMap } from "./sorted-map.ts";
import { diskKey, loadValue, placeOf, segmentOf } from "./stored-form.ts";
import type { Evictable, TaskState } from "./task-state.ts";
import type { KeyId, Storable } from "./value-codec.ts";

const IDS_PER_READ = 256;

/** A store's first segments stay in memory while they hold nothing. Any further one counts against the budget. */
const [KEPT_SEGMENTS, SEGMENT_BYTES] = [256, 400];

/** A filter this large has had over four million ids. The next size would take too much of the cache, so the disk is asked instead. */
const MAX_FILTER_BYTES = 10 << 20;

const NONE = Number.POSITIVE_INFINITY;

type Identified = Readonly<{ id: KeyId }>;

/** A slice of a store that expires as a whole, such as one window. A store that never expires uses only segment 0. */
export class Segment<Cached extends Identified> implements Home {
  readonly cached = new IdTable<Cached>();
  /** The segment that was used next, last time. */
  followedBy: Segment<Cached> | undefined = undefined;
  /** Whether it was dropped or evicted. */
  isGone = false;
  /** The ids that have left the cache since it held the whole segment. Absent if it never did. */
  evicted: IdFilter | undefined = undefined;
  /** While it is being dropped: the ids yet to be cleared, and the one that a pause interrupted. */
  dropping: { ids: Iterator<KeyId>; current?: KeyId } | undefined = undefined;

  constructor(
    private readonly owner: { forget(deleted: Entry, isAllSaved: boolean): void },
    readonly store: number,
    readonly key: number,
    /** Whether the cache holds all of it, so that a miss need not ask the disk. */
    public isComplete: boolean,
  ) {}

  /** For an id that is not cached. Most of those are new, and reading the disk costs many times more than this. */
  mayBeOnDisk(id: KeyId): boolean {
    return !this.isComplete && (this.evicted === undefined || this.evicted.mayHave(hashOf(id)));
  }

  forget(deleted: Entry, isAllSaved: boolean): void {
    this.owner.forget(deleted, isAllSaved);
  }
}

/**
 * A write-back cache over one range of the task's disk, in numbered segments. `Cached` is what one id holds.
 *
 * Invariant: an id is evicted only when all the task's changes are saved, so a miss can trust the disk.
 */
export abstract class SegmentedStore<Cached extends Identified, V extends Storable> implements Evictable {
  /** The lowest segment's number, and one that none is above; infinite if there is none. Only this class sets them. */
  firstSegment = NONE;
  lastSegment = Number.NEGATIVE_INFINITY;
  private readonly segments = new Map<number, Segment<Cached>>();
  private readonly ordered = new SortedMap<Segment<Cached>>();
  private recent: Segment<Cached> | undefined;
  /** Segments from this number on may be on disk alone. The first segment is below it, and so is any that was dropped. */
  private unlistedFrom = 0;

  /** `store` is unique in the task. */
  constructor(
    readonly state: TaskState,
    private readonly store: number,
  ) {
    state.stores.push(this);
    while (this.unlistedFrom < NONE && this.segments.size < KEPT_SEGMENTS) this.listNext();
    const [last] = this.unlistedFrom < NONE ? state.disk.scanBack(Buffer.from(diskKey(store))) : [];
    if (last) this.lastSegment = segmentOf(last.key);
  }

  /**
   * Deletes a whole segment, after showing each of its entries to `visit`. Nothing may be added to it meanwhile.
   * Gives false if it had to pause: call again to go on.
   */
  dropSegment(number: number, visit?: (entry: Entry<V>) => void): boolean {
    while (this.unlistedFrom <= number) this.listNext();
    const segment = this.segments.get(number);
    if (!segment) return true;
    segment.dropping ??= { ids: this.idsOf(segment) };
    const { dropping } = segment;
    for (let id = dropping.current ?? dropping.ids.next().value; id !== undefined; id = dropping.ids.next().value) {
      if (this.clear(segment, id, visit)) continue;
      dropping.current = id;
      return false;
    }
    this.removeSegment(segment);
    this.firstSegment = this.ordered.first()?.key ?? NONE;
    if (this.unlistedFrom <= this.firstSegment && this.unlistedFrom < NONE) this.listNext();
    if (this.unlistedFrom === NONE) this.lastSegment = this.ordered.last()?.key ?? Number.NEGATIVE_INFINITY;
    for (const cached of segment.cached.all()) this.release(segment, cached, false);
    segment.cached.clear();
    return true;
  }

  hasSegment(number: number): boolean {
    return this.findSegment(number) !== undefined;
  }

  /** Each segment's number with each of its ids. An id may come twice, or have been deleted. */
  *places(): Generator<[segment: number, id: KeyId]> {
    for (let number = this.firstSegment; number < NONE; number = this.segmentAfter(number)) {
      const segment = this.findSegment(number);
      if (segment) for (const id of this.idsOf(segment)) yield [number, id];
    }
  }

  evict(share: number, isEnough: () => boolean): void {
    const segments = this.ordered.all();
    let left = Math.floor(share * segments.reduce((sum, { cached }) => sum + cached.size, 0));
    for (const [rank, segment] of segments.entries()) {
      this.evictFrom(segment, () => left-- > 0 && !isEnough());
      if (segment.cached.size > 0 || (left <= 0 && share < 1) || isEnough()) return;
      if (share === 1) this.dropFilter(segment);
      if (rank < KEPT_SEGMENTS || segment.dropping) continue;
      this.removeSegment(segment);
      this.unlistedFrom = Math.min(this.unlistedFrom, segment.key);
    }
  }

  /** Takes an entry into the cache's accounts, from its bytes on disk. */
  load(segment: Segment<Cached>, id: KeyId, member: Value | undefined, bytes: Buffer): Entry<V> {
    const entry = new Entry<V>(segment, id, member, undefined);
    loadValue(entry, bytes, this.state.disk);
    entry.flags = LOGGED | ON_DISK;
    entry.bytes = entry.weigh();
    this.state.cachedBytes += entry.bytes;
    this.state.loadedBytes += entry.bytes;
    return entry;
  }

  abstract forget(deleted: Entry, isAllSaved: boolean): void;

  /** Deletes all that an id holds. Gives false if it had to pause. */
  protected abstract clear(segment: Segment<Cached>, id: KeyId, visit?: (entry: Entry<V>) => void): boolean;

  /** Stops counting what leaves the cache. Entries that were deleted, rather than evicted, are left to their commit. */
  protected abstract release(segment: Segment<Cached>, cached: Cached, isEvicted: boolean): void;

  protected findSegment(number: number): Segment<Cached> | undefined {
    const { recent } = this;
    if (recent !== undefined && recent.key === number) return recent;
    // Hopping windows come round in the same order for record after record.
    const guess = recent?.followedBy;
    this.recent = guess !== undefined && guess.key === number && !guess.isGone ? guess : this.lookUp(number);
    if (recent !== undefined) recent.followedBy = this.recent;
    return this.recent;
  }

  protected segment(number: number): Segment<Cached> {
    return this.findSegment(number) ?? this.addSegment(number, true);
  }

  private evictFrom(segment: Segment<Cached>, wantsMore: () => boolean): void {
    const filter = segment.isComplete ? new IdFilter() : segment.evicted;
    const [formerBytes, formerSize] = [filter?.bytes ?? 0, segment.cached.size];
    const takes = (cached: Cached): boolean => {
      if (!wantsMore()) return false;
      this.release(segment, cached, true);
      return true;
    };
    segment.cached.deleteOldest(takes, (hash) => filter?.add(hash));
    if (segment.cached.size === formerSize) return;
    segment.isComplete = false;
    segment.evicted = filter;
    this.state.cachedBytes += (filter?.bytes ?? 0) - formerBytes;
    if (filter && filter.bytes > MAX_FILTER_BYTES) this.dropFilter(segment);
  }

  private dropFilter(segment: Segment<Cached>): void {
    this.state.cachedBytes -= segment.evicted?.bytes ?? 0;
    segment.evicted = undefined;
  }

  /** The cached ids in the order of their arrival, then those on disk. An id may come twice. */
  private *idsOf(segment: Segment<Cached>): Generator<KeyId> {
    yield* segment.cached.all().map(({ id }) => id);
    const prefix = Buffer.from(diskKey(this.store, segment.key));
    for (let from: Buffer | undefined = prefix; from && !segment.isComplete; ) {
      const ids = new Set<KeyId>();
      const entries = this.state.disk.scan(prefix, from);
      let read = 0;
      from = undefined;
      for (const entry of entries) {
        if (++read > IDS_PER_READ) from = entry.key;
        if (from) break;
        ids.add(placeOf(entry).id);
      }
      yield* ids;
    }
  }

  private lookUp(number: number): Segment<Cached> | undefined {
    const segment = this.segments.get(number);
    if (segment !== undefined || number < this.unlistedFrom || number > this.lastSegment) return segment;
    return this.firstOnDisk(number) === number ? this.addSegment(number, false) : undefined;
  }

  private segmentAfter(number: number): number {
    return Math.min(this.ordered.above(number)?.key ?? NONE, this.firstOnDisk(Math.max(number + 1, this.unlistedFrom)));
  }

  private firstOnDisk(from: number): number {
    if (from === NONE) return NONE;
    const [found] = this.state.disk.scan(Buffer.from(diskKey(this.store)), Buffer.from(diskKey(this.store, from)));
    return found ? segmentOf(found.key) : NONE;
  }

  private listNext(): void {
    const number = this.firstOnDisk(this.unlistedFrom);
    if (number < NONE && !this.segments.has(number)) this.addSegment(number, false);
    this.unlistedFrom = number + 1;
  }

  private removeSegment(segment: Segment<Cached>): void {
    if (this.segments.size > KEPT_SEGMENTS) this.state.cachedBytes -= SEGMENT_BYTES;
    this.dropFilter(segment);
    this.segments.delete(segment.key);
    this.ordered.delete(segment);
    this.recent = segment.followedBy = segment.dropping = undefined;
    segment.isGone = true;
  }

  private addSegment(number: number, isComplete: boolean): Segment<Cached> {
    const segment = new Segment<Cached>(this, this.store, number, isComplete);
    this.segments.set(number, segment);
    this.ordered.add(segment);
    if (this.segments.size > KEPT_SEGMENTS) this.state.cachedBytes += SEGMENT_BYTES;
    this.firstSegment = Math.min(this.firstSegment, number);
    this.lastSegment = Math.max(this.lastSegment, number);
    return segment;
  }
}
