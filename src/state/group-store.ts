import type { Value } from "../types/value.ts";
import { Entry, type Segment } from "./entry.ts";
import { SegmentedStore } from "./segmented-store.ts";
import { SortedMap } from "./sorted-map.ts";
import type { KeyId } from "./value-codec.ts";

const LARGE_GROUP = 1000;

export type Member<K extends Value, V extends Value> = Entry<V> & { readonly key: K; value: V };

export type Group<K extends Value, V extends Value> = SortedMap<Member<K, V>>;

/**
 * A sorted group of members per key and segment.
 *
 * A group is cached whole, but its members are stored one by one, so a change costs the same in a large group.
 */
export class GroupStore<K extends Value, V extends Value> extends SegmentedStore<Group<K, V>, V> {
  /** The large groups used since eviction last came by. Loading one again would cost time in proportion to its size. */
  private readonly inUse = new WeakSet<Group<K, V>>();

  /** Change the group only through this store. */
  group(id: KeyId, segmentNumber = 0): Group<K, V> | undefined {
    const segment = this.findSegment(segmentNumber);
    if (!segment) return undefined;
    const cached = segment.cached.get(id);
    if (cached !== undefined && cached.size > LARGE_GROUP) this.inUse.add(cached);
    if (cached !== undefined || segment.isComplete) return cached;
    for (const entry of this.stored(segment, id)) this.insert(segment, entry);
    return segment.cached.get(id);
  }

  put(id: KeyId, key: K, value: V, segmentNumber = 0): Member<K, V> {
    const member =
      this.group(id, segmentNumber)?.get(key) ??
      this.insert(this.segment(segmentNumber), new Entry(this.segment(segmentNumber), id, key, value));
    this.update(member, value);
    return member;
  }

  update(member: Member<K, V>, value: V): void {
    member.value = value;
    this.state.touch(member);
  }

  delete(member: Member<K, V>): void {
    (member.segment.cached.get(member.id) as Group<K, V>).delete(member);
    (member as Entry<V>).value = undefined;
    this.state.touch(member);
  }

  protected override spares(group: Group<K, V>): boolean {
    return this.inUse.delete(group);
  }

  protected entriesOf(group: Group<K, V>): readonly Entry<V>[] {
    return group.all();
  }

  private insert(segment: Segment<Group<K, V>>, entry: Entry<V>): Member<K, V> {
    let group = segment.cached.get(entry.id);
    if (group === undefined) {
      group = new SortedMap();
      segment.cached.set(entry.id, group);
    }
    group.add(entry as Member<K, V>);
    return entry as Member<K, V>;
  }
}
