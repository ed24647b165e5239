import { GroupStore } from "../../state/group-store.ts";
import { precedes } from "../../state/sorted-map.ts";
import type { TaskState } from "../../state/task-state.ts";
import type { KeyId } from "../../state/value-codec.ts";
import type { Value } from "../../types/value.ts";
import { sortable } from "./call-states.ts";

/** A commit writes each changed leaf whole, so one is split beyond this many values, or about this much text. */
const [LEAF_VALUES, LEAF_TEXT] = [24, 256];

/** Goes by one of its values. A nested one is taken for a short text. */
function isFull(count: number, value: Value): boolean {
  const length = typeof value === "string" ? value.length : typeof value === "object" ? LEAF_TEXT / 8 : 0;
  return count > LEAF_VALUES || count * length > LEAF_TEXT;
}

/** The least value of the next leaf, or NULL for the last. Then its own values in order, each followed by its calls. */
type Leaf = Value[];

/** The place of the first value that is not below `value`. Values mostly arrive in order, so the end is tried first. */
function placeIn(leaf: Leaf, value: Value): number {
  let low = 0;
  let high = leaf.length >> 1;
  for (let middle = high - 1; low < high; middle = (low + high) >>> 1) {
    if (precedes(leaf[2 * middle + 1], value)) low = middle + 1;
    else high = middle;
  }
  return 2 * low + 1;
}

/**
 * The distinct values of one argument, per group of a stream, with a bit for each call that has seen the value. Calls
 * that differ only in their FILTER share one search and one copy.
 *
 * Values lie in the leaves of a B-tree, since an entry costs far more than a value. A leaf's key is its least value, and
 * NULL for the first. It knows where the next one starts, so a cached leaf answers with no look at the disk.
 */
export class SeenValues extends GroupStore<Value, Leaf> {
  override readonly pageMembers = 2;

  constructor(
    state: TaskState,
    store: number,
    private readonly hasMap: boolean,
  ) {
    super(state, store);
  }

  /** Gives those of the bits of `calls` to which the value is new. */
  see(given: Value, calls: number, id: KeyId, segment: number): number {
    const value = sortable(given, this.hasMap);
    const group = this.group(id, segment);
    let member = group?.cached.below(value, true);
    if (member === undefined || (member.value[0] !== null && !precedes(value, member.value[0])))
      member = group?.below(value, true);
    if (member === undefined) {
      this.add(id, null, [null, value, calls], segment);
      return calls;
    }
    const leaf = member.value;
    const at = placeIn(leaf, value);
    if (at < leaf.length && !precedes(value, leaf[at])) {
      const seen = leaf[at + 1] as number;
      if ((calls & ~seen) !== 0) this.state.touch(member);
      leaf[at + 1] = seen | calls;
      return calls & ~seen;
    }
    leaf.push(value, calls);
    for (let to = leaf.length - 1; to > at + 1; to--) leaf[to] = leaf[to - 2];
    leaf[at] = value;
    leaf[at + 1] = calls;
    this.state.touch(member);
    if (isFull(leaf.length >> 1, value)) this.split(leaf, at, id, segment);
    return calls;
  }

  /** If the value that was added `at` is the last of all, it starts the new leaf, so that rising values leave full ones. */
  private split(leaf: Leaf, at: number, id: KeyId, segment: number): void {
    const from = leaf[0] === null && at === leaf.length - 2 ? at : 2 * (leaf.length >> 2) + 1;
    const upper = [leaf[0], ...leaf.splice(from)];
    leaf[0] = upper[1];
    this.add(id, upper[1], upper, segment);
  }
}
