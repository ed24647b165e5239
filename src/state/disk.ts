import { createHash } from "node:crypto";
import { existsSync, rmSync, statSync } from "node:fs";
import { open, type RootDatabase } from "lmdb";

const FORMAT_VERSION = 1;

/** LMDB keys stop at 1,978 bytes and SQL keys must not. A longer key is stored as its start and its hash. */
const LONGEST_PLAIN_KEY = 1024;

const KEYS_PER_DELETION = 1000;

/** No stored key starts with this byte. */
const CHECKPOINT_KEY = Buffer.from([0xff]);

function storedKey(key: Buffer): Buffer {
  if (key.length <= LONGEST_PLAIN_KEY) return key;
  return Buffer.concat([key.subarray(0, LONGEST_PLAIN_KEY), createHash("sha256").update(key).digest()]);
}

export type DiskEntry = Readonly<{ key: Buffer; value: Buffer }>;

/** The value of a long key starts with that key and its length. */
function unpack(key: Buffer, value: Buffer): DiskEntry {
  if (key.length <= LONGEST_PLAIN_KEY) return { key, value };
  const end = 4 + value.readUInt32BE(0);
  return { key: value.subarray(4, end), value: value.subarray(end) };
}

/**
 * Sorted bytes in one LMDB file, with a checkpoint that says how much of the log they reflect.
 *
 * The file is only ever a copy of what the log holds, so one of another format version counts as empty.
 * It is created by the first write, and `openStateDirectory` guards it against a crash of the machine.
 */
export class Disk<Checkpoint> {
  private database: RootDatabase<Buffer, Buffer> | undefined;
  /** Every lookup reads the checkpoint, which changes far less often. */
  private lastRead: Readonly<{ text: string; checkpoint: Checkpoint | undefined }> | undefined;

  constructor(readonly path: string) {}

  get bytes(): number {
    return this.database ? statSync(this.path).size : 0;
  }

  /** Opens the file if there is one, and sees what other threads have written to it. */
  checkpoint(): Checkpoint | undefined {
    if (!this.database && !existsSync(this.path)) return undefined;
    this.open().resetReadTxn();
    return this.storedCheckpoint();
  }

  /** The bytes are valid until the next read. */
  get(key: Buffer): Buffer | undefined {
    const stored = storedKey(key);
    const value = this.database?.getBinaryFast(stored);
    return value && unpack(stored, value).value;
  }

  /** Entries in key order, from `from` (or just after it) for as long as their keys start with `prefix`. */
  *scan(prefix: Buffer, from = prefix, exclusiveStart = false): Generator<DiskEntry> {
    const shared = prefix.subarray(0, LONGEST_PLAIN_KEY);
    const start = exclusiveStart ? storedKey(from) : from.subarray(0, LONGEST_PLAIN_KEY);
    const range = { start: start.length > 0 ? start : Buffer.from([0]), end: CHECKPOINT_KEY, exclusiveStart };
    for (const { key, value } of this.database?.getRange(range) ?? []) {
      if (!shared.equals(key.subarray(0, shared.length))) return;
      const entry = unpack(key, value);
      if (shared === prefix || prefix.equals(entry.key.subarray(0, prefix.length))) yield entry;
    }
  }

  /** Runs `change`, which is shown the old checkpoint and gives the new one, as one transaction. */
  write(change: (previous: Checkpoint | undefined) => Checkpoint): void {
    const database = this.open();
    database.transactionSync(() => {
      const checkpoint = change(this.storedCheckpoint());
      database.putSync(CHECKPOINT_KEY, Buffer.from(JSON.stringify({ version: FORMAT_VERSION, checkpoint })));
    });
  }

  /** Within `write`. A null value deletes the key. */
  put(key: Buffer, value: Buffer | null): void {
    const database = this.open();
    const stored = storedKey(key);
    if (value === null) database.removeSync(stored);
    else if (stored === key) database.putSync(key, value);
    else {
      const packed = Buffer.concat([Buffer.alloc(4), key, value]);
      packed.writeUInt32BE(key.length);
      database.putSync(stored, packed);
    }
  }

  /** Within `write`. */
  deleteAll(prefix: Buffer): void {
    for (let isLast = false; !isLast; ) {
      const keys: Buffer[] = [];
      for (const { key } of this.scan(prefix)) if (keys.push(key) === KEYS_PER_DELETION) break;
      for (const key of keys) this.put(key, null);
      isLast = keys.length < KEYS_PER_DELETION;
    }
  }

  clear(): void {
    this.database?.clearSync();
  }

  async close(): Promise<void> {
    const { database } = this;
    this.database = undefined;
    await database?.close();
  }

  async delete(): Promise<void> {
    await this.close();
    if (!existsSync(this.path)) return;
    for (const file of [this.path, `${this.path}-lock`]) rmSync(file, { force: true });
  }

  private storedCheckpoint(): Checkpoint | undefined {
    const bytes = this.open().getBinaryFast(CHECKPOINT_KEY);
    const text = bytes?.toString("utf8", 0, bytes.length) ?? "{}";
    if (text !== this.lastRead?.text) {
      const { version, checkpoint } = JSON.parse(text);
      this.lastRead = { text, checkpoint: version === FORMAT_VERSION ? checkpoint : undefined };
    }
    return this.lastRead.checkpoint;
  }

  private open(): RootDatabase<Buffer, Buffer> {
    this.database ??= open({
      path: this.path,
      noSubdir: true,
      keyEncoding: "binary",
      encoding: "binary",
      overlappingSync: false,
      noSync: true,
    });
    return this.database;
  }
}
