import { murmur2 } from "../../log/partitioner.ts";

/** The chances of one record. They follow from the seed and the record's number alone, so a run can be resumed. */
export class Dice {
  private readonly state = Buffer.alloc(20);
  private draws = 0;

  constructor(
    private readonly seed: number,
    readonly index: number,
  ) {
    this.state.writeDoubleBE(seed, 4);
    this.state.writeDoubleBE(index, 12);
  }

  /** From 0 up to, but without, 1. */
  fraction(): number {
    return (this.word() * 2 ** 21 + (this.word() >>> 11)) / 2 ** 53;
  }

  /** From `least` up to, but without, `end`. */
  whole(least: number, end: number): number {
    return least + Math.floor(this.fraction() * (end - least));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.whole(0, items.length)];
  }

  /** Other chances of the same record, which are the same each time they are asked for. */
  again(): Dice {
    return new Dice(this.seed + 0.5, this.index);
  }

  private word(): number {
    this.state.writeUInt32BE(this.draws++);
    return murmur2(this.state, this.state.length) >>> 0;
  }
}
