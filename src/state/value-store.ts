import { Entry } from "./entry.ts";
import { type Segment, SegmentedStore } from "./segmented-store.ts";
import { diskKey } from "./stored-form.ts";
import type { KeyId, Storable } from "./value-codec.ts";

/** One value per id and segment. */
export class ValueStore<V extends Storable> extends SegmentedStore<Entry<V>, V> {
  get(id: KeyId, segmentNumber = 0): V | undefined {
    return this.existing(id, segmentNumber)?.value;
  }

  /** As `entry`, but makes none for a new id. */
  existing(id: KeyId, segmentNumber = 0): Entry<V> | undefined {
    const segment = this.findSegment(segmentNumber);
    return segment && this.find(segment, id);
  }

  /** The id's entry, with no value if the id is new. The caller must then `set` it. */
  entry(id: KeyId, segmentNumber = 0): Entry<V> {
    const segment = this.segment(segmentNumber);
    let entry = this.find(segment, id);
    if (entry === undefined) {
      entry = new Entry<V>(segment, id, undefined, undefined);
      segment.cached.add(entry);
    }
    return entry;
  }

  /** An undefined value deletes the id. */
  set(entry: Entry<V>, value: V | undefined): void {
    entry.value = value;
    this.state.touch(entry);
  }

  /** Sets or deletes an id of segment 0, and gives its former value. */
  swap(id: KeyId, value: V | undefined): V | undefined {
    const entry = this.entry(id);
    const former = entry.value;
    this.set(entry, value);
    return former;
  }

  forget(deleted: Entry): void {
    (deleted.segment as Segment<Entry>).cached.delete(deleted);
  }

  protected clear(segment: Segment<Entry<V>>, id: KeyId, visit?: (entry: Entry<V>) => void): boolean {
    if (!this.state.pace.step()) return false;
    const entry = this.find(segment, id);
    if (entry?.value === undefined) return true;
    visit?.(entry);
    this.set(entry, undefined);
    return true;
  }

  protected release(_segment: Segment<Entry<V>>, entry: Entry<V>, isEvicted: boolean): void {
    if (isEvicted) this.state.release(entry);
  }

  private find(segment: Segment<Entry<V>>, id: KeyId): Entry<V> | undefined {
    const cached = segment.cached.get(id);
    if (cached !== undefined || !segment.mayBeOnDisk(id)) return cached;
    const bytes = this.state.disk.get(diskKey(segment.store, segment.key, id));
    if (!bytes) return undefined;
    const entry = this.load(segment, id, undefined, bytes);
    segment.cached.add(entry);
    return entry;
  }
}
