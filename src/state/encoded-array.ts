import { ByteWriter, copyWords } from "../bytes/byte-writer.ts";

/** Small arrays share a block, which stays in memory until the last of them goes. */
const BLOCK_BYTES = 16 * 1024;

let shared = new ByteWriter(0);
let sharedUsed = BLOCK_BYTES;

/**
 * An array that is held as the bytes of its items, and is stored as any other. The collector has nothing in it to visit.
 *
 * It grows in its task's arena, with room to spare, and its commit moves it to a block. So an array that gets
 * a second `append` must be the value of a changed entry.
 */
export class EncodedArray {
  block = shared;
  start = 0;
  length = 0;
  count = 0;
  /** What it has taken of blocks. A place that it has left may be kept by its neighbors. */
  takenBytes = 0;
  private room = 0;
  private isInArena = false;
  private wasCommitted = false;

  get end(): number {
    return this.start + this.length;
  }

  /** `items` holds `count` values, end to end. Most arrays get no second call, so the first goes straight to a block. */
  append(items: ByteWriter, count: number, arena: ByteWriter): void {
    const length = this.length + items.length;
    if (this.length === 0) this.moveToBlock(length);
    else if (length > this.room) {
      this.room = 3 * length;
      arena.reserve(this.room);
      this.moveTo(arena, arena.length);
      arena.length += this.room;
      this.isInArena = true;
    }
    copyWords(items.words, 0, items.length, this.block.words, this.end);
    this.length = length;
    this.count += count;
  }

  /** Call at its commit, before the arena is emptied. One that has grown in two commits will likely grow in more. */
  settle(): void {
    if (this.isInArena) this.moveToBlock(this.wasCommitted ? 2 * this.length : this.length);
    this.isInArena = false;
    this.wasCommitted = true;
  }

  private moveToBlock(size: number): void {
    this.room = size;
    this.takenBytes += size;
    if (size > BLOCK_BYTES / 2) {
      this.moveTo(new ByteWriter(size), 0);
      return;
    }
    if (sharedUsed + size > BLOCK_BYTES) [shared, sharedUsed] = [new ByteWriter(BLOCK_BYTES), 0];
    this.moveTo(shared, sharedUsed);
    sharedUsed += size;
  }

  private moveTo(block: ByteWriter, start: number): void {
    copyWords(this.block.words, this.start, this.length, block.words, start);
    this.block = block;
    this.start = start;
  }
}
