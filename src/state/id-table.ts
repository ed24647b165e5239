import { randomInt } from "node:crypto";
import type { KeyId } from "./value-codec.ts";

/** Whoever chooses the keys cannot know which of them collide. No order depends on a hash. */
const SEED = randomInt(2 ** 30);

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

function mixed(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

function hashOfText(text: string): number {
  let hash = SEED;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return mixed(hash);
}

export function hashOf(id: KeyId): number {
  if (typeof id === "string") return hashOfText(id);
  if (typeof id !== "number" || Number.isNaN(id)) return hashOfText(String(id));
  if ((id | 0) === id) return mixed(id ^ SEED);
  double[0] = id;
  return mixed(mixed(halves[0] ^ SEED) ^ halves[1]);
}

/** V8 keeps a typed array of this size within its heap, which makes it cheap to allocate. */
const LEAST_SLOTS = 8;

/**
 * Items by their id, oldest first. A `Map` would do, but it interns each new text that it is given, and rehashes its
 * keys to grow or shrink. This keeps each hash beside its index, so a miss, a rebuild and an eviction read no key.
 *
 * Invariant: at most half of the slots are taken. A deleted item keeps its slot until the next rebuild.
 */
export class IdTable<Item extends { readonly id: KeyId }> {
  size = 0;
  private readonly items: (Item | undefined)[] = [];
  /** Open addressing. A slot is two numbers: a hash, and its item's index plus 1. */
  private slots = new Int32Array(2 * LEAST_SLOTS);
  private mask = 2 * LEAST_SLOTS - 2;

  get(id: KeyId): Item | undefined {
    const { slots, mask } = this;
    const hash = hashOf(id);
    for (let at = hash & mask; slots[at + 1] !== 0; at = (at + 2) & mask) {
      const item = slots[at] === hash ? this.items[slots[at + 1] - 1] : undefined;
      if (item !== undefined && (item.id === id || Object.is(item.id, id))) return item;
    }
    return undefined;
  }

  /** The item's id must be new. */
  add(item: Item): void {
    if (4 * this.items.length > this.mask) this.rebuild();
    this.size++;
    this.put(hashOf(item.id), this.items.push(item));
  }

  /** Does nothing if another item has taken its place. */
  delete(item: Item): void {
    const { slots, mask, items } = this;
    const hash = hashOf(item.id);
    for (let at = hash & mask; slots[at + 1] !== 0; at = (at + 2) & mask) {
      if (slots[at] !== hash || items[slots[at + 1] - 1] !== item) continue;
      items[slots[at + 1] - 1] = undefined;
      if (16 * --this.size < items.length - LEAST_SLOTS) this.rebuild();
      return;
    }
  }

  clear(): void {
    this.size = this.items.length = 0;
    this.slots.fill(0);
    this.rebuild();
  }

  all(): Item[] {
    return this.items.filter((item) => item !== undefined);
  }

  /** Deletes the oldest items for as long as `takes` each, and then shows their hashes to `onHash`. */
  deleteOldest(takes: (item: Item) => boolean, onHash: (hash: number) => void): void {
    const { items, slots, size } = this;
    let end = 0;
    for (; end < items.length; end++) {
      const item = items[end];
      if (item !== undefined && !takes(item)) break;
      if (item !== undefined) this.size--;
    }
    if (this.size === size) return;
    for (let at = 0; at < slots.length; at += 2) {
      const position = slots[at + 1];
      if (position > 0 && position <= end && items[position - 1] !== undefined) onHash(slots[at]);
    }
    items.fill(undefined, 0, end);
    this.rebuild();
  }

  private put(hash: number, position: number): void {
    const { slots, mask } = this;
    let at = hash & mask;
    while (slots[at + 1] !== 0) at = (at + 2) & mask;
    slots[at] = hash;
    slots[at + 1] = position;
  }

  /** Leaves room for at least half as many items again. */
  private rebuild(): void {
    const { items, slots } = this;
    const positions = this.size < items.length ? new Int32Array(items.length + 1) : undefined;
    if (positions) {
      let kept = 0;
      for (let index = 0; index < items.length; index++) {
        if (items[index] === undefined) continue;
        items[kept++] = items[index];
        positions[index + 1] = kept;
      }
      items.length = kept;
    }
    const count = Math.max(LEAST_SLOTS, 2 ** (32 - Math.clz32(3 * this.size)));
    this.slots = new Int32Array(2 * count);
    this.mask = 2 * count - 2;
    for (let at = 0; at < slots.length; at += 2) {
      const position = positions ? positions[slots[at + 1]] : slots[at + 1];
      if (position !== 0) this.put(slots[at], position);
    }
  }
}
