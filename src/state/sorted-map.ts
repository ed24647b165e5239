import { compareValues, type Value } from "../types/value.ts";

const CHUNK_BITS = 8;
const MAX_CHUNK = 2 ** CHUNK_BITS;

export function precedes(left: Value, right: Value): boolean {
  if (typeof left === "number" && typeof right === "number") {
    if (left < right) return true;
    if (left >= right) return false;
  }
  return compareValues(left, right) < 0;
}

const NO_CHUNKS: never[][] = [];

/**
 * Items in the order of their keys, held in short arrays so that a change never moves more than one of them.
 * Most maps have one item, and most questions are about the last, so that one is at hand without any array.
 */
export class SortedMap<Item extends { readonly key: Value }> {
  size = 0;
  private tail: Item | undefined = undefined;
  /** All the items, or none while there is only `tail`. */
  private chunks: Item[][] = NO_CHUNKS;
  /** The chunk and place of what `above` last gave, which spares a walk its searches. Only a guess. */
  private visited = 0;

  first(): Item | undefined {
    return this.size < 2 ? this.tail : this.chunks[0][0];
  }

  last(): Item | undefined {
    return this.tail;
  }

  get(key: Value): Item | undefined {
    const item = this.above(key, true);
    return item && !precedes(key, item.key) ? item : undefined;
  }

  /** The first item whose key is greater than `key`. */
  above(key: Value, orEqual = false): Item | undefined {
    const { tail } = this;
    if (tail === undefined || (orEqual ? precedes(tail.key, key) : !precedes(key, tail.key))) return undefined;
    if (this.size === 1) return tail;
    const { chunks, visited } = this;
    let at = visited >> CHUNK_BITS;
    let index = visited & (2 ** CHUNK_BITS - 1);
    const isWalking = at < chunks.length && index < chunks[at].length && chunks[at][index].key === key;
    if (!isWalking) {
      at = this.chunkOf(key);
      index = this.indexIn(chunks[at], key);
    }
    if (!orEqual && (isWalking || !precedes(key, chunks[at][index].key)) && ++index === chunks[at].length) {
      at++;
      index = 0;
    }
    this.visited = (at << CHUNK_BITS) | index;
    return chunks[at][index];
  }

  /** The last item whose key is less than `key`. */
  below(key: Value, orEqual = false): Item | undefined {
    const { tail } = this;
    if (tail === undefined || (orEqual ? !precedes(key, tail.key) : precedes(tail.key, key))) return tail;
    if (this.size === 1) return undefined;
    const at = this.chunkOf(key);
    const chunk = this.chunks[at];
    const index = this.indexIn(chunk, key);
    if (orEqual && !precedes(key, chunk[index].key)) return chunk[index];
    if (index > 0) return chunk[index - 1];
    return at > 0 ? this.chunks[at - 1].at(-1) : undefined;
  }

  /** The item's key must be new. */
  add(item: Item): void {
    const { tail } = this;
    const isLast = tail === undefined || precedes(tail.key, item.key);
    if (isLast) this.tail = item;
    if (++this.size < 3) {
      // A literal takes no spare room.
      if (tail !== undefined) this.chunks = [isLast ? [tail, item] : [item, tail]];
      return;
    }
    const at = isLast ? this.chunks.length - 1 : this.chunkOf(item.key);
    const chunk = this.chunks[at];
    if (isLast) chunk.push(item);
    else chunk.splice(this.indexIn(chunk, item.key), 0, item);
    if (chunk.length > MAX_CHUNK) this.chunks.splice(at + 1, 0, chunk.splice(MAX_CHUNK / 2));
  }

  /** The item must be present. */
  delete(item: Item): void {
    if (--this.size === 0) {
      this.tail = undefined;
      return;
    }
    const at = this.chunkOf(item.key);
    const chunk = this.chunks[at];
    if (chunk.length === 1) this.chunks.splice(at, 1);
    else if (chunk[0] === item) chunk.shift();
    else chunk.splice(this.indexIn(chunk, item.key), 1);
    if (item === this.tail) this.tail = this.chunks.at(-1)?.at(-1);
    if (this.size === 1) this.chunks = NO_CHUNKS;
  }

  /** The first `limit` items from `from` up to but not including `to`. */
  between(from: Value, to: Value, limit: number): Item[] {
    const { tail } = this;
    if (tail === undefined || precedes(tail.key, from) || limit === 0) return [];
    if (this.size === 1) return precedes(tail.key, to) ? [tail] : [];
    const found: Item[] = [];
    for (let at = this.chunkOf(from); at < this.chunks.length; at++) {
      const chunk = this.chunks[at];
      for (let index = found.length > 0 ? 0 : this.indexIn(chunk, from); index < chunk.length; index++) {
        if (!precedes(chunk[index].key, to) || found.length === limit) return found;
        found.push(chunk[index]);
      }
    }
    return found;
  }

  /** A copy of all the items. */
  all(): Item[] {
    if (this.size < 2) return this.tail === undefined ? [] : [this.tail];
    return this.chunks.length === 1 ? this.chunks[0].slice() : this.chunks.flat();
  }

  /** The first chunk that reaches `key`, or else the last. Keys mostly arrive in order, so the end is tried first. */
  private chunkOf(key: Value): number {
    const { chunks } = this;
    let low = 0;
    let high = chunks.length - 1;
    for (let middle = high - 1; low < high; middle = (low + high) >>> 1) {
      if (precedes(chunks[middle][chunks[middle].length - 1].key, key)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** How many of the chunk's items have a key below `key`. */
  private indexIn(chunk: Item[], key: Value): number {
    let low = 0;
    let high = chunk.length;
    for (let middle = high - 1; low < high; middle = (low + high) >>> 1) {
      if (precedes(chunk[middle].key, key)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
