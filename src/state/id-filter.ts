/** Each id sets four bits of one word. With two ids a word, about one stranger in a hundred passes. */
const IDS_PER_WORD = 2;
const [FIRST_WORDS, GROWTH] = [64, 8];

/** A table's own objects. */
const TABLE_BYTES = 200;

function bitsOf(hash: number): number {
  const bits = Math.imul(hash, 0x9e3779b1);
  return (1 << (bits >>> 27)) | (1 << (bits >>> 22)) | (1 << (bits >>> 17)) | (1 << (bits >>> 12));
}

/**
 * A Bloom filter over the hashes of ids: it may claim one that it was never given, but denies none that it was.
 * A table that is full gets a larger one beside it.
 */
export class IdFilter {
  bytes = 0;
  private readonly tables: Int32Array[] = [];
  private room = 0;

  mayHave(hash: number): boolean {
    const bits = bitsOf(hash);
    for (const words of this.tables) if ((words[hash & (words.length - 1)] & bits) === bits) return true;
    return false;
  }

  add(hash: number): void {
    const { tables } = this;
    if (this.mayHave(hash)) return;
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
}
