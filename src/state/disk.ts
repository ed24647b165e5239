import { existsSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { open, type RootDatabase, type RootDatabaseOptions } from "lmdb";
import { type ByteRange, DiskCodec, type EntryPage } from "./disk-codec.ts";
import { SortedRuns } from "./sorted-runs.ts";

const FORMAT_VERSION = 2;

/** Each thread that reads a file takes a slot, and LMDB's default allows 126. */
const MAX_READERS = 1024;

const ZERO = Buffer.from([0]);

/** The least key of all, which no caller has. At the other end, it would keep every entry from being appended. */
const CHECKPOINT_KEY = ZERO;

/** Callers' keys are from the first of these up to, but not including, the second. */
const [LEAST_KEY, END_KEY] = [Buffer.from([0, 0]), Buffer.from([0xff])];

const APPEND = { append: true };

export type DiskEntry = Readonly<{ key: Buffer; value: Buffer }>;

/** The least key above all that start with `prefix`. */
export function after(prefix: Buffer): Buffer {
  const last = prefix.findLastIndex((byte) => byte !== 0xff);
  if (last < 0) return END_KEY;
  const next = Buffer.from(prefix.subarray(0, last + 1));
  next[last]++;
  return next;
}

const lowerBound = (key: Buffer): Buffer => (key.length > 0 ? key : LEAST_KEY);

/**
 * Sorted bytes in one LMDB file, with a checkpoint that says how much of the log they reflect.
 *
 * The file is only ever a copy of what the log holds, so one of another format version counts as empty.
 * Keys have at most 1,978 bytes: see `shorten`.
 * It is created by the first write, and `openStateDirectory` guards it against a crash of the machine.
 */
export class Disk<Checkpoint> {
  private database: RootDatabase<Buffer, Buffer> | undefined;
  private readonly codec = new DiskCodec();
  private readonly runs = new Set<SortedRuns>();
  /** Whether each key that this transaction has put was above all others. */
  private isAppending = false;
  /** Every lookup reads the checkpoint, which changes far less often. */
  private lastRead: Readonly<{ text: string; checkpoint: Checkpoint | undefined }> | undefined;

  constructor(readonly path: string) {}

  get bytes(): number {
    return (this.database && statSync(this.path, { throwIfNoEntry: false })?.size) ?? 0;
  }

  /** The checkpoint as this thread last read it. */
  get lastCheckpoint(): Checkpoint | undefined {
    return this.lastRead?.checkpoint;
  }

  /** Opens the file if there is one, and sees what other threads have written to it. */
  checkpoint(): Checkpoint | undefined {
    if (!this.database && !existsSync(this.path)) return undefined;
    this.open().resetReadTxn();
    return this.storedCheckpoint();
  }

  /** The bytes are valid until the next read. Their `length` is right, but methods that default to their end are not. */
  get(key: Buffer): Buffer | undefined {
    return this.database?.getBinaryFast(key);
  }

  /** The entries whose keys start with `prefix`, upwards from `from`. Leave the loop before the thread's turn ends. */
  scan(prefix: Buffer, from = prefix): Iterable<DiskEntry> {
    return this.range(from, after(prefix));
  }

  /**
   * Fills `page` with the entries from `from` up to but not including `to`, until it has `maxEntries` or passes
   * `maxBytes`. Gives the key to go on from, unless there are no more.
   */
  read(page: EntryPage, from: Buffer, to: Buffer, maxEntries: number, maxBytes: number): Buffer | undefined {
    page.clear();
    this.codec.page = page;
    try {
      for (const _added of this.range(from, to)) {
        // The least key above one is itself and a zero.
        if (page.count >= maxEntries || page.length >= maxBytes)
          return Buffer.concat([page.keyAt(page.count - 1), ZERO]);
      }
      return undefined;
    } finally {
      this.codec.page = undefined;
    }
  }

  /** The entries of `scan` downwards, from the last whose key starts with `from` or is below it. */
  scanBack(prefix: Buffer, from = prefix): Iterable<DiskEntry> {
    const range = {
      start: after(from),
      end: lowerBound(prefix),
      reverse: true,
      exclusiveStart: true,
      inclusiveEnd: true,
    };
    return this.database?.getRange(range) ?? [];
  }

  count(prefix: Buffer): number {
    return this.database?.getKeysCount({ start: lowerBound(prefix), end: after(prefix) }) ?? 0;
  }

  /** Runs `change`, which is shown the old checkpoint and gives the new one, as one transaction. */
  write(change: (previous: Checkpoint | undefined) => Checkpoint | undefined): void {
    const database = this.open();
    database.transactionSync(() => {
      const previous = this.storedCheckpoint();
      this.isAppending = true;
      const checkpoint = change(previous);
      if (checkpoint !== previous)
        database.putSync(CHECKPOINT_KEY, Buffer.from(JSON.stringify({ version: FORMAT_VERSION, checkpoint })));
    });
  }

  /**
   * Within `write`. A null value deletes the key.
   *
   * Keys that are merely put in order leave each page half empty. Appended ones fill it, and need no search, so that is
   * tried until LMDB refuses a key for not being the greatest.
   */
  put(key: Buffer | ByteRange, value: Uint8Array | null): void {
    const database = this.open();
    // LMDB's types know nothing of what our codec takes, nor that `putSync` says whether it did.
    if (value === null) database.removeSync(key as Buffer);
    else {
      this.isAppending &&= Boolean(database.putSync(key as Buffer, value as Buffer, APPEND));
      if (!this.isAppending) database.putSync(key as Buffer, value as Buffer);
    }
  }

  /** A scratch file beside this one, which closes with it at the latest. */
  newRuns(): SortedRuns {
    return new SortedRuns(dirname(this.path), this.runs);
  }

  clear(): void {
    this.database?.clearSync();
  }

  async close(): Promise<void> {
    const { database } = this;
    this.database = undefined;
    for (const runs of this.runs) runs.close();
    await database?.close();
  }

  async delete(): Promise<void> {
    await this.close();
    if (!existsSync(this.path)) return;
    for (const file of [this.path, `${this.path}-lock`]) rmSync(file, { force: true });
  }

  /** As of the snapshot that this thread is reading. LMDB renews that by itself about once a millisecond. */
  storedCheckpoint(): Checkpoint | undefined {
    const bytes = this.open().getBinaryFast(CHECKPOINT_KEY);
    const text = bytes?.toString("utf8", 0, bytes.length) ?? "{}";
    if (text !== this.lastRead?.text) {
      const { version, checkpoint } = JSON.parse(text);
      this.lastRead = { text, checkpoint: version === FORMAT_VERSION ? checkpoint : undefined };
    }
    return this.lastRead.checkpoint;
  }

  private range(from: Buffer, to: Buffer): Iterable<DiskEntry> {
    return this.database?.getRange({ start: lowerBound(from), end: to }) ?? [];
  }

  private open(): RootDatabase<Buffer, Buffer> {
    this.database ??= open({
      path: this.path,
      noSubdir: true,
      keyEncoder: this.codec as RootDatabaseOptions["keyEncoder"],
      encoder: this.codec,
      overlappingSync: false,
      noSync: true,
      maxReaders: MAX_READERS,
    });
    return this.database;
  }
}
