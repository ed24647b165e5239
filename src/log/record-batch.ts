import { readInt64 } from "../bytes/byte-reader.ts";

/** Where the fields of a v2 record batch's header start. */
export const BATCH = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
  records: 61,
} as const;

export const ATTRIBUTE = { compression: 0x07, logAppendTime: 0x08, transactional: 0x10, control: 0x20 } as const;

/** A committed batch, ready to walk. */
export type RecordBatch = Readonly<{
  /** The records, uncompressed and without the header. */
  records: Buffer;
  count: number;
  baseOffset: number;
  /** Records below this offset were not asked for, and are skipped. */
  firstOffset: number;
  /** The offset after the batch, which compaction may have left beyond its last record. */
  nextOffset: number;
  baseTimestamp: number;
  /** If not -1, the broker's time, which stands for every record's own. */
  logAppendTime: number;
}>;

/** Describes the batch that `bytes` holds. Pass `records` if they had to be decompressed. */
export function readBatch(bytes: Buffer, firstOffset: number, records = bytes.subarray(BATCH.records)): RecordBatch {
  const baseOffset = readInt64(bytes, BATCH.baseOffset);
  const stamped = bytes.readInt16BE(BATCH.attributes) & ATTRIBUTE.logAppendTime;
  return {
    records,
    count: bytes.readInt32BE(BATCH.count),
    baseOffset,
    firstOffset,
    nextOffset: baseOffset + bytes.readInt32BE(BATCH.lastOffsetDelta) + 1,
    baseTimestamp: readInt64(bytes, BATCH.baseTimestamp),
    logAppendTime: stamped ? readInt64(bytes, BATCH.maxTimestamp) : -1,
  };
}

export type RecordHeader = Readonly<{ key: string; value: Buffer | null }>;

/** A record as an object, for code that is not on the hot path. */
export type LogRecord = Readonly<{
  key: Buffer | null;
  value: Buffer | null;
  timestamp: number;
  headers?: readonly RecordHeader[];
}>;

export type StoredRecord = Required<LogRecord> & Readonly<{ offset: number }>;
