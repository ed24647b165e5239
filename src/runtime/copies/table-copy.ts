/**
 * A table's topic as a sorted file, for pull queries. Each row is its record as the topic holds it, so it is read by
 * the same generated code as any other record.
 */

import { createHash } from "node:crypto";
import { join } from "node:path";
import { ByteReader } from "../../bytes/byte-reader.ts";
import { ByteWriter } from "../../bytes/byte-writer.ts";
import type { Origin } from "../../formats/connect/debezium.ts";
import type { RecordPlace } from "../../log/fetch-records.ts";
import type { RecordCursor } from "../../log/record-cursor.ts";
import type { Layout } from "../../plan/catalog.ts";
import { Disk } from "../../state/disk.ts";
import type { EntryPage } from "../../state/disk-codec.ts";
import { shorten, writeOrdered } from "../../state/ordered-key.ts";
import type { Row } from "../../types/value.ts";
import type { Occurrence } from "../drops.ts";
import type { Checkpoint } from "../follower.ts";
import type { RuntimeSettings } from "../resources.ts";

export type CopyNotes = Readonly<{
  /** Windows that ended before this have expired. */
  horizonMs: number;
  /** Some key may be in two partitions. Each partition's latest record for a key is then kept, deletions too. */
  isScattered: boolean;
  /** The schema id of the first key, in a format that has one. Under another id, the same key hashes differently. */
  keySchemaId?: number;
  /** The latest, in a table of change events. */
  truncation?: Origin;
  /** The records that the copy could not use, by reason. */
  skipped?: readonly Occurrence[];
  firstKey?: Readonly<{ isOdd: boolean; place: RecordPlace }>;
}>;

export type CopyCheckpoint = Checkpoint<CopyNotes>;

/** Which records are readable, and so which row of a key stands, depends on `hasQuirks`. */
export type CopySpec = Readonly<{ layout: Layout; windowRetentionMs?: number; hasQuirks: boolean }>;

const names = new WeakMap<CopySpec, string>();

/** Tables that read one topic alike share a copy. */
export function copyName(spec: CopySpec): string {
  const name = names.get(spec) ?? createHash("sha256").update(JSON.stringify(spec)).digest("hex").slice(0, 32);
  names.set(spec, name);
  return name;
}

export const copiesDirectory = ({ stateDirectory }: RuntimeSettings): string => join(stateDirectory, "tables");

export function copyDisk(spec: CopySpec, settings: RuntimeSettings): Disk<CopyCheckpoint> {
  return new Disk(join(copiesDirectory(settings), `${copyName(spec)}.mdb`));
}

/** A longer key ends in a hash, so only this much of it is in order. */
export const ORDERED_KEY_BYTES = 1024;

/** In a scattered copy, a row's key ends with its partition. */
export const PARTITION_BYTES = 4;

/** Rows sort by key, then window. The bytes of a key start with those of its leading columns. */
export function writeRowKey(out: ByteWriter, key: Row): void {
  const start = out.length;
  for (let index = 0; index < key.length; index++) writeOrdered(out, key[index]);
  shorten(out, start, ORDERED_KEY_BYTES);
}

const scratch = new ByteWriter();

export function rowKey(key: Row): Buffer {
  writeRowKey(scratch, key);
  return scratch.take();
}

/** What stands before a row's record. `windowEndMs` is 0 if it has no window. */
export type RowHead = Readonly<{
  windowEndMs: number;
  partition: number;
  time: number;
  isDeleted: boolean;
  isScattered: boolean;
}>;

/** A row is its head and, unless it is deleted, its record's offset, key, value and headers. */
export function writeRow(out: ByteWriter, head: RowHead, record: RecordCursor, words: DataView): void {
  out.varint(head.windowEndMs);
  out.varint(4 * head.partition + 2 * Number(head.isScattered) + Number(head.isDeleted));
  out.varint(head.time - record.timestamp);
  out.double(record.timestamp);
  if (head.isDeleted) return;
  out.double(record.offset);
  out.varint(record.keyEnd - record.keyStart);
  out.copyFrom(words, record.keyStart, record.recordEnd);
}

export function windowEndOf(row: Buffer): number {
  return new ByteReader(row).varint();
}

export function headOf(row: Buffer): RowHead {
  const reader = new ByteReader(row);
  const [windowEndMs, flags, time] = [reader.varint(), reader.varint(), reader.varint() + row.readDoubleBE(reader.at)];
  return { windowEndMs, partition: flags >> 2, time, isScattered: (flags & 2) !== 0, isDeleted: (flags & 1) !== 0 };
}

/**
 * Puts `cursor` on the record of the page's row `index`, which is not deleted. Gives false instead for a window that ended
 * before `horizonMs`, and with `isTidy`, for a row that was written after the copy turned out to be scattered.
 */
export function openRow(
  page: EntryPage,
  index: number,
  cursor: RecordCursor,
  horizonMs = Number.NEGATIVE_INFINITY,
  isTidy = false,
): boolean {
  if (cursor.bytes !== page.bytes) cursor.bytes = page.bytes;
  cursor.at = page.valueStart(index);
  const windowEndMs = cursor.varint();
  const flags = cursor.varint();
  if (windowEndMs < horizonMs || (isTidy && (flags & 2) !== 0)) return false;
  cursor.partition = flags >> 2;
  cursor.varint();
  cursor.timestamp = page.words.getFloat64(cursor.at);
  cursor.offset = page.words.getFloat64(cursor.at + 8);
  cursor.at += 16;
  const keyLength = cursor.varint();
  cursor.keyStart = cursor.at;
  cursor.keyEnd = cursor.at += keyLength;
  const valueLength = cursor.varint();
  cursor.valueStart = cursor.at;
  cursor.valueEnd = cursor.headersStart = cursor.at + valueLength;
  cursor.recordEnd = page.valueEnd(index);
  return true;
}
