import type { Value } from "../types/value.ts";
import { Entry } from "./entry.ts";
import { Group, type Member } from "./group.ts";
import { heapBytes } from "./heap-bytes.ts";
import { type Segment, SegmentedStore } from "./segmented-store.ts";
import type { TaskState } from "./task-state.ts";
import type { KeyId, Storable } from "./value-codec.ts";

/** A group's own objects, and its slot in the cache. */
const GROUP_BYTES = 300;

/** Counting a group on disk takes time in proportion to its size, so the size of a large one outlives its eviction. */
const LARGE_GROUP = 1000;

/** A sorted group of members per id and segment. Members are stored one by one, so a large group costs no more to change. */
export class GroupStore<K extends Value, V extends Storable> extends SegmentedStore<Group<K, V>, V> {
  /** How many members one read of the disk brings into the cache. */
  readonly pageMembers: number = 64;
  private readonly sizes = new WeakMap<Segment<Group<K, V>>, Map<KeyId, number>>();

  /** With `countsGroups`, a group's `size` can be used. */
  constructor(
    state: TaskState,
    store: number,
    private readonly countsGroups = false,
  ) {
    super(state, store);
  }

  /** Valid until the operator returns to its task. */
  group(id: KeyId, segmentNumber = 0): Group<K, V> | undefined {
    const segment = this.findSegment(segmentNumber);
    if (!segment) return undefined;
    const cached = segment.cached.get(id);
    if (cached !== undefined || !segment.mayBeOnDisk(id)) return cached;
    const group = this.addGroup(segment, id);
    const sizes = this.sizes.get(segment);
    group.open(this.countsGroups ? (prefix) => sizes?.get(id) ?? this.state.disk.count(prefix) : undefined);
    sizes?.delete(id);
    return group;
  }

  put(id: KeyId, key: K, value: V, segmentNumber = 0): Member<K, V> {
    const member = this.group(id, segmentNumber)?.get(key);
    if (member === undefined) return this.add(id, key, value, segmentNumber);
    this.update(member, value);
    return member;
  }

  /** As `put`, for a key that the caller knows to be new. */
  add(id: KeyId, key: K, value: V, segmentNumber = 0): Member<K, V> {
    const segment = this.segment(segmentNumber);
    const group = this.group(id, segmentNumber) ?? this.addGroup(segment, id);
    const member = group.revive(key) ?? (new Entry(segment, id, key, value) as Member<K, V>);
    group.cached.add(member);
    this.update(member, value);
    return member;
  }

  update(member: Member<K, V>, value: V): void {
    member.value = value;
    this.state.touch(member);
  }

  delete(member: Member<K, V>): void {
    (member.segment as Segment<Group<K, V>>).cached.get(member.id)?.remove(member);
    (member as Entry<V>).value = undefined;
    this.state.touch(member);
  }

  /** Deletes an id's members. Gives false if it had to pause: call again to go on. */
  dropGroup(id: KeyId, segmentNumber = 0, visit?: (member: Member<K, V>) => void): boolean {
    const group = this.group(id, segmentNumber);
    for (let member = group?.first(); member; member = group?.first()) {
      if (!this.state.pace.step()) return false;
      visit?.(member);
      this.delete(member);
    }
    return true;
  }

  /** An empty group must stay while the disk holds members that it hides. */
  forget(deleted: Entry, isAllSaved: boolean): void {
    const segment = deleted.segment as Segment<Group<K, V>>;
    const group = segment.cached.get(deleted.id);
    group?.forget(deleted as Member<K, V>);
    if (!group?.isWhole || group.cached.size > 0 || !(isAllSaved || segment.isComplete)) return;
    this.release(segment, group, false);
    segment.cached.delete(group);
  }

  protected clear(segment: Segment<Group<K, V>>, id: KeyId, visit?: (entry: Entry<V>) => void): boolean {
    return this.dropGroup(id, segment.key, visit);
  }

  protected release(segment: Segment<Group<K, V>>, group: Group<K, V>, isEvicted: boolean): void {
    this.state.cachedBytes -= GROUP_BYTES + heapBytes(group.id);
    if (!isEvicted) return;
    for (const member of group.cached.all()) this.state.release(member);
    if (this.countsGroups && group.size >= LARGE_GROUP)
      this.sizes.set(segment, (this.sizes.get(segment) ?? new Map()).set(group.id, group.size));
  }

  private addGroup(segment: Segment<Group<K, V>>, id: KeyId): Group<K, V> {
    const group = new Group<K, V>(this, segment, id);
    segment.cached.add(group);
    this.state.cachedBytes += GROUP_BYTES + heapBytes(id);
    return group;
  }
}
