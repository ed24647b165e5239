import { compareValues, type Value } from "../types/value.ts";
import { type Entry, ON_DISK } from "./entry.ts";
import type { Segment, SegmentedStore } from "./segmented-store.ts";
import { SortedMap } from "./sorted-map.ts";
import { diskKey, orderedPart, placeOf } from "./stored-form.ts";
import type { KeyId, Storable } from "./value-codec.ts";

/** One read brings this much of a group into the cache, or the store's `pageMembers` if that is less. */
const PAGE_BYTES = 1 << 18;

export type Member<K extends Value, V extends Storable> = Entry<V> & { readonly key: K; value: V };

/** A place among a group's keys. Undefined is beyond them all, on the side that the context names. */
type Bound = Value | undefined;

/** Both ends are included. */
type Range = Readonly<{ low: Bound; high: Bound }>;

/** Each cursor that walks a group needs one, as a sliding frame's two ends do. */
const MAX_KNOWN_RANGES = 8;

const [UP, DOWN] = [1, -1] as const;
type Direction = typeof UP | typeof DOWN;

/** What the cache knows of a group that it does not hold whole. */
class OnDisk<K extends Value, V extends Storable> {
  /** Members that are deleted, and that the disk still holds. */
  readonly deleted = new SortedMap<Member<K, V>>();
  /** The ranges that the cache has all of, apart from each other. The one that was read last comes first. */
  known: Range[] = [];
  /** How many members only the disk has. Right only in a store that counts them. */
  count = 0;
}

/**
 * The members of one id, in the order of their keys: a range of the store.
 *
 * A small group is cached whole. Of a large one the cache holds the members that were asked for, and a cursor reads the
 * disk a page at a time, so no call costs time or memory in proportion to the group. Change it only through its store.
 */
export class Group<K extends Value, V extends Storable> {
  readonly cached = new SortedMap<Member<K, V>>();
  /** Absent if the cache holds the whole group. */
  private onDisk: OnDisk<K, V> | undefined = undefined;

  constructor(
    private readonly store: SegmentedStore<Group<K, V>, V> & Readonly<{ pageMembers: number }>,
    private readonly segment: Segment<Group<K, V>>,
    readonly id: KeyId,
  ) {}

  /** Right only in a store that counts its groups. */
  get size(): number {
    return this.cached.size + (this.onDisk?.count ?? 0);
  }

  get isWhole(): boolean {
    return this.onDisk === undefined;
  }

  /** Reads the group's first page. `count` gives its size on disk, if that is wanted. */
  open(count?: (prefix: Buffer) => number): void {
    const onDisk = new OnDisk<K, V>();
    this.onDisk = onDisk;
    if (this.readPage(onDisk, undefined, UP).high === undefined) this.onDisk = undefined;
    else if (count) onDisk.count = count(this.diskKey()) - this.cached.size;
  }

  get(key: K): Member<K, V> | undefined {
    const { onDisk } = this;
    const member = this.cached.get(key);
    if (member !== undefined || onDisk === undefined || knownAt(onDisk.known, key, UP) || onDisk.deleted.get(key))
      return member;
    const bytes = this.store.state.disk.get(this.diskKey(key));
    return bytes && this.adopt(onDisk, key, bytes);
  }

  first(): Member<K, V> | undefined {
    return this.onDisk === undefined ? this.cached.first() : this.seek(this.onDisk, undefined, true, UP);
  }

  last(): Member<K, V> | undefined {
    return this.onDisk === undefined ? this.cached.last() : this.seek(this.onDisk, undefined, true, DOWN);
  }

  /** The first member after `key`. To walk the group, pass the key of the one before, which may be deleted by now. */
  above(key: Value, orEqual = false): Member<K, V> | undefined {
    return this.onDisk === undefined ? this.cached.above(key, orEqual) : this.seek(this.onDisk, key, orEqual, UP);
  }

  /** The last member before `key`. */
  below(key: Value, orEqual = false): Member<K, V> | undefined {
    return this.onDisk === undefined ? this.cached.below(key, orEqual) : this.seek(this.onDisk, key, orEqual, DOWN);
  }

  /** The first `limit` members from `from` up to but not including `to`. */
  between(from: Value, to: Value, limit: number): Member<K, V>[] {
    if (this.onDisk === undefined) return this.cached.between(from, to, limit);
    const found: Member<K, V>[] = [];
    for (let next = this.above(from, true); next && compareValues(next.key, to) < 0; next = this.above(next.key))
      if (found.push(next) === limit) break;
    return found;
  }

  /** For the store: the deleted member of this key, if the disk still holds it. It is no longer deleted. */
  revive(key: K): Member<K, V> | undefined {
    const member = this.onDisk?.deleted.get(key);
    if (member) this.onDisk?.deleted.delete(member);
    return member;
  }

  /** For the store. */
  remove(member: Member<K, V>): void {
    this.cached.delete(member);
    if (member.flags & ON_DISK) this.onDisk?.deleted.add(member);
  }

  /** For the store: the disk no longer holds this deleted member. */
  forget(member: Member<K, V>): void {
    if (this.onDisk?.deleted.get(member.key) === member) this.onDisk.deleted.delete(member);
  }

  private seek(onDisk: OnDisk<K, V>, from: Bound, orEqual: boolean, direction: Direction): Member<K, V> | undefined {
    const { cached } = this;
    for (let range = knownAt(onDisk.known, from, direction) ?? this.readPage(onDisk, from, direction); ; ) {
      const edge = direction === UP ? range.high : range.low;
      let found: Member<K, V> | undefined;
      if (direction === UP) found = from === undefined ? cached.first() : cached.above(from, orEqual);
      else found = from === undefined ? cached.last() : cached.below(from, orEqual);
      if (edge === undefined || (found && direction * compareValues(found.key, edge) <= 0)) return found;
      range = this.readPage(onDisk, edge, direction);
    }
  }

  /** Caches the next members on disk from `from` on, and gives the known range that now covers them. */
  private readPage(onDisk: OnDisk<K, V>, from: Bound, direction: Direction): Range {
    const { disk } = this.store.state;
    const prefix = Buffer.from(this.diskKey());
    const start = from === undefined ? prefix : orderedPart(Buffer.from(this.diskKey(from)), prefix);
    const page: [K, Buffer][] = [];
    let [reached, previous, bytes]: [Bound, Buffer, number] = [from, start, 0];
    let isEnd = true;
    for (const entry of direction === UP ? disk.scan(prefix, start) : disk.scanBack(prefix, start)) {
      const isFull = reached !== from && (page.length >= this.store.pageMembers || bytes >= PAGE_BYTES);
      isEnd = !isFull || orderedPart(entry.key, prefix).equals(orderedPart(previous, prefix));
      if (!isEnd) break;
      const key = placeOf(entry).member as K;
      if (reached === undefined || direction * compareValues(key, reached) > 0) reached = key;
      page.push([key, entry.value]);
      previous = entry.key;
      bytes += entry.value.length;
    }
    for (const [key, value] of page)
      if (!this.cached.get(key) && !onDisk.deleted.get(key)) this.adopt(onDisk, key, value);
    const end = isEnd ? undefined : reached;
    const [low, high] = direction === UP ? [from, end] : [end, from];
    const isApart = (other: Range): boolean => isBelow(other.high, low) || isBelow(high, other.low);
    const range = onDisk.known.reduce(
      (all, other) =>
        isApart(other) ? all : { low: outer(all.low, other.low, DOWN), high: outer(all.high, other.high, UP) },
      { low, high },
    );
    onDisk.known = [range, ...onDisk.known.filter(isApart)].slice(0, MAX_KNOWN_RANGES);
    return range;
  }

  private adopt(onDisk: OnDisk<K, V>, key: K, bytes: Buffer): Member<K, V> {
    const member = this.store.load(this.segment, this.id, key, bytes) as Member<K, V>;
    this.cached.add(member);
    onDisk.count--;
    return member;
  }

  private diskKey(member?: Value): Buffer {
    return diskKey(this.segment.store, this.segment.key, this.id, member);
  }
}

const isBelow = (high: Bound, low: Bound): boolean =>
  high !== undefined && low !== undefined && compareValues(high, low) < 0;

/** The bound that reaches further in `direction`. */
function outer(first: Bound, second: Bound, direction: Direction): Bound {
  if (first === undefined || second === undefined) return undefined;
  return direction * compareValues(first, second) > 0 ? first : second;
}

/** The range that holds the place where a walk in `direction` starts. */
function knownAt(known: readonly Range[], from: Bound, direction: Direction): Range | undefined {
  if (from === undefined) return known.find(({ low, high }) => (direction === UP ? low : high) === undefined);
  return known.find(({ low, high }) => !isBelow(high, from) && !isBelow(from, low));
}
