/** How keys and values cross to LMDB and back. Its own binary codec makes a buffer for each, which costs more than the read. */
import { ByteWriter } from "../bytes/byte-writer.ts";

export type ByteRange = { bytes: Buffer; start: number; end: number };

/** Entries of a `Disk`, one after the other in one buffer, so that reading them makes no objects. */
export class EntryPage extends ByteWriter {
  /** Entry `i` has its key from `bounds[2 * i]` to `bounds[2 * i + 1]`, and its value from there to the next bound. */
  private readonly bounds: number[] = [0];
  /** The bounds after this one are left from an earlier filling: cutting the array would make it grow again each time. */
  private lastBound = 0;

  get count(): number {
    return this.lastBound >> 1;
  }

  keyAt(index: number): Buffer {
    return this.bytes.subarray(this.bounds[2 * index], this.valueStart(index));
  }

  valueStart(index: number): number {
    return this.bounds[2 * index + 1];
  }

  valueEnd(index: number): number {
    return this.bounds[2 * index + 2];
  }

  valueAt(index: number): Buffer {
    return this.bytes.subarray(this.valueStart(index), this.valueEnd(index));
  }

  /** Call after writing a key, or the value of the last key. */
  endPart(): void {
    this.bounds[++this.lastBound] = this.length;
  }

  /** Holds just `value`, under an empty key. */
  holdOnly(value: Buffer): this {
    this.clear();
    this.endPart();
    this.copy(value);
    this.endPart();
    return this;
  }

  clear(): void {
    this.length = this.lastBound = 0;
  }
}

/** Keeps a view of the buffer that LMDB lends for every key, or every value. It sets that buffer's `length` for each. */
class LentWords {
  private bytes: Buffer | undefined = undefined;
  private words: DataView = new DataView(new ArrayBuffer(0));

  of(bytes: Buffer): DataView {
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.words = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    }
    return this.words;
  }
}

export class DiskCodec {
  /** While this is set, what a scan reads is added to it, and not handed out. */
  page: EntryPage | undefined = undefined;
  private readonly keys = new LentWords();
  private readonly values = new LentWords();

  readonly writeKey = (key: Buffer | ByteRange, target: Buffer, at: number): number => {
    if (key instanceof Uint8Array) {
      target.set(key, at);
      return at + key.length;
    }
    const { bytes, start, end } = key;
    for (let from = start; from < end; from++) target[at + from - start] = bytes[from];
    return at + end - start;
  };

  readonly readKey = (source: Buffer, start: number, end: number): Buffer | undefined =>
    this.read(source, this.keys, start, end);

  readonly encode = (value: Uint8Array): Uint8Array => value;

  readonly decode = (source: Buffer, size = source.length): Buffer | undefined =>
    this.read(source, this.values, 0, size);

  private read(source: Buffer, lent: LentWords, start: number, end: number): Buffer | undefined {
    const { page } = this;
    if (page === undefined) return Buffer.from(source.subarray(start, end));
    page.copyFrom(lent.of(source), start, end);
    page.endPart();
    return undefined;
  }
}
