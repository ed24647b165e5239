import { wordsOf } from "../../bytes/words.ts";

/** Keeps the view of the last buffer asked for, which serves all the records of a batch. */
export class WordCache {
  private bytes: Buffer = Buffer.alloc(0);
  private words = wordsOf(this.bytes);

  of(bytes: Buffer): DataView {
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.words = wordsOf(bytes);
    }
    return this.words;
  }
}
