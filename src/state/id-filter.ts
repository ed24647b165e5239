import type { KeyId } from "./value-codec.ts";

/** Each id sets four bits of one word. With two ids a word, about one stranger in a hundred passes. */
const IDS_PER_WORD = 2;
const [FIRST_WORDS, GROWTH] = [64, 8];

/** A table's own objects. */
const TABLE_BYTES = 200;

function mixed(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

function hashOf(id: KeyId): number {
  if (typeof id !== "string") return mixed(Number(id) ^ Math.imul(Number(id) / 2 ** 32, 0x9e3779b1));
  let hash = 0x811c9dc5 | 0;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193);
  return mixed(hash);
}

function bitsOf(hash: number): number {
  const bits = Math.imul(hash, 0x9e3779b1);
  return (1 << (bits >>> 27)) | (1 << (bits >>> 22)) | (1 << (bits >>> 17)) | (1 << (bits >>> 12));
}

/** A Bloom filter: a set that may claim an id that it was never given, but denies none that it was. A full table gets a larger one beside it. */
export class IdFilter {
  bytes = 0;
  private readonly tables: Int32Array[] = [];
  private room = 0;

  mayHave(id: KeyId): boolean {
    return this.has(hashOf(id));
  }

  add(id: KeyId): void {
    const { tables } = this;
    const hash = hashOf(id);
    if (this.has(hash)) return;
    if (this.room === 0) {
      const table = new Int32Array(FIRST_WORDS * GROWTH ** tables.length);
      tables.push(table);
      this.room = table.length * IDS_PER_WORD;
      this.bytes += TABLE_BYTES + table.byteLength;
    }
    const words = tables[tables.length - 1];
    words[hash & (words.length - 1)] |= bitsOf(hash);
    this.room--;
  }

  private has(hash: number): boolean {
    const bits = bitsOf(hash);
    for (const words of this.tables) if ((words[hash & (words.length - 1)] & bits) === bits) return true;
    return false;
  }
}
