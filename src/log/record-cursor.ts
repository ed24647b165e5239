import { ByteReader } from "../bytes/byte-reader.ts";
import type { RecordBatch, RecordHeader, StoredRecord } from "./record-batch.ts";

/** Walks a batch without making an object per record. A null key or value has a start of -1. */
export class RecordCursor extends ByteReader {
  // Doubles from the start, so that the object's shape never changes.
  offset = Number.NaN;
  timestamp = Number.NaN;
  keyStart = -1;
  keyEnd = -1;
  valueStart = -1;
  valueEnd = -1;
  /** Where the current record starts and ends, its length prefix included. */
  recordStart = 0;
  recordEnd = 0;
  headersStart = 0;
  private remaining = 0;
  private batch: RecordBatch | undefined = undefined;

  constructor(public partition = 0) {
    super();
  }

  open(batch: RecordBatch): this {
    this.batch = batch;
    this.bytes = batch.records;
    this.recordEnd = 0;
    this.remaining = batch.count;
    return this;
  }

  /** Moves to the next record; false when the batch has no more. */
  next(): boolean {
    const batch = this.batch as RecordBatch;
    while (this.remaining > 0) {
      this.remaining--;
      this.at = this.recordStart = this.recordEnd;
      this.recordEnd = this.varint() + this.at;
      this.at++;
      const timestampDelta = this.varint();
      this.offset = batch.baseOffset + this.varint();
      if (this.offset < batch.firstOffset) continue;
      this.timestamp = batch.logAppendTime < 0 ? batch.baseTimestamp + timestampDelta : batch.logAppendTime;
      const keyLength = this.varint();
      this.keyStart = keyLength < 0 ? -1 : this.at;
      this.keyEnd = keyLength < 0 ? -1 : this.at + keyLength;
      if (keyLength > 0) this.at += keyLength;
      const valueLength = this.varint();
      this.valueStart = valueLength < 0 ? -1 : this.at;
      this.valueEnd = valueLength < 0 ? -1 : this.at + valueLength;
      this.headersStart = valueLength < 0 ? this.at : this.valueEnd;
      return true;
    }
    return false;
  }

  key(): Buffer | null {
    return this.keyStart < 0 ? null : this.bytes.subarray(this.keyStart, this.keyEnd);
  }

  value(): Buffer | null {
    return this.valueStart < 0 ? null : this.bytes.subarray(this.valueStart, this.valueEnd);
  }

  headers(): RecordHeader[] {
    this.at = this.headersStart;
    return Array.from({ length: this.varint() }, () => ({ key: String(this.sized()), value: this.sized() }));
  }

  /** The current record as an object that shares the batch's memory. */
  record(): StoredRecord {
    const { offset, timestamp } = this;
    return { offset, timestamp, key: this.key(), value: this.value(), headers: this.headers() };
  }

  private sized(): Buffer | null {
    const length = this.varint();
    if (length < 0) return null;
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }
}

export function* recordsOf(batch: RecordBatch): Generator<StoredRecord> {
  const cursor = new RecordCursor().open(batch);
  while (cursor.next()) yield cursor.record();
}
