import type { Value } from "../types/value.ts";
import { Entry, type Segment } from "./entry.ts";
import { SegmentedStore } from "./segmented-store.ts";
import type { KeyId } from "./value-codec.ts";

/** One value per key and segment. */
export class ValueStore<V extends Value> extends SegmentedStore<Entry<V>, V> {
  get(id: KeyId, segmentNumber = 0): V | undefined {
    const segment = this.findSegment(segmentNumber);
    return segment && this.find(segment, id)?.value;
  }

  /** The key's entry, with no value if the key is new. The caller must then `set` it. */
  entry(id: KeyId, segmentNumber = 0): Entry<V> {
    const segment = this.segment(segmentNumber);
    let entry = this.find(segment, id);
    if (entry === undefined) {
      entry = new Entry<V>(segment, id, undefined, undefined);
      segment.cached.set(id, entry);
    }
    return entry;
  }

  /** An undefined value deletes the key. */
  set(entry: Entry<V>, value: V | undefined): void {
    entry.value = value;
    this.state.touch(entry);
  }

  /** Sets or deletes a key of segment 0, and gives its former value. */
  swap(id: KeyId, value: V | undefined): V | undefined {
    const entry = this.entry(id);
    const former = entry.value;
    this.set(entry, value);
    return former;
  }

  protected entriesOf(entry: Entry<V>): readonly Entry<V>[] {
    return [entry];
  }

  private find(segment: Segment<Entry<V>>, id: KeyId): Entry<V> | undefined {
    const cached = segment.cached.get(id);
    if (cached !== undefined || segment.isComplete) return cached;
    const bytes = this.state.disk.get(this.storedKey(segment, id));
    if (!bytes) return undefined;
    const entry = this.loaded(segment, id, undefined, bytes);
    segment.cached.set(id, entry);
    return entry;
  }
}
