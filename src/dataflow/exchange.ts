/**
 * The two ends of a repartition topic.
 *
 * A record's value is the change in our own encoding. Its key is a list of numbers:
 *
 *     2 × source + whether there is a stamp,  the source's offset unless source is 0,  the stamp if any
 *
 * The source and offset say which of the user's records the change came from (see `InHand`). The stamp is how far the
 * writer's event time had got, and which task it is. It puts the writers' records in order, and says which are dated ahead.
 */

import type { ByteReader } from "../bytes/byte-reader.ts";
import { ByteWriter } from "../bytes/byte-writer.ts";
import type { BatchWriter } from "../log/batch-writer.ts";
import { RecordCursor } from "../log/record-cursor.ts";
import type { Needs } from "../plan/needs.ts";
import { keyWidth, type NodeOfKind } from "../plan/nodes.ts";
import { rowReader, rowWriter } from "../state/row-codec.ts";
import { startsWithArray, writeValue } from "../state/value-codec.ts";
import { type Row, ValueError } from "../types/value.ts";
import type { ExchangeOrder } from "./exchange-order.ts";
import { isTruncation } from "./operators/change-events.ts";
import { KeyEncoder } from "./record-encoder.ts";
import type { Emit, Wiring } from "./wiring.ts";

type Exchange = NodeOfKind<"exchange">;

/** Fills a buffer with the bytes that choose a key's partition; gives their number, or -1 for any partition. */
function hashing(node: Exchange, wiring: Wiring): { out: ByteWriter; write(key: Row): number } {
  if (node.keepsPartition) return { out: new ByteWriter(), write: () => -1 };
  const parts = node.hashParts ?? [...node.keyTypes.keys()].slice(0, node.partitionColumns);
  if (node.hashAs) {
    const out = new KeyEncoder({ key: node.hashAs }, wiring.context);
    const write = (key: Row): number => {
      try {
        return out.encode(node.hashParts ? parts.map((part) => key[part]) : key);
      } catch (error) {
        // The other side's format cannot hold this key, so nothing there can match it.
        if (error instanceof ValueError) return -1;
        throw error;
      }
    };
    return { out, write };
  }
  const out = new ByteWriter();
  const write = (key: Row): number => {
    out.length = 0;
    for (let index = 0; index < parts.length; index++) {
      const value = key[parts[index]];
      writeValue(out, value === 0 ? 0 : value);
    }
    return out.length;
  };
  return { out, write };
}

export function writeExchange(node: Exchange, wiring: Wiring): void {
  const { outputs, exchangeTopic, partition, inHand, time: taskTime } = wiring.context;
  const { reads, isOrdered } = wiring.layoutOf(node);
  const wantsBefore = reads[0].before;
  const output = outputs.to(exchangeTopic(node.id));
  const { out, write } = hashing(node, wiring);
  const homeOfNull = (node.isTable || node.gathersNulls) && !node.keepsPartition ? 0 : partition;
  const width = keyWidth(node);
  const writeKey = rowWriter(new Array(width).fill(true));
  const writeRow = rowWriter(node.columns.map((_, index) => reads[0].row[index] !== "skip"));
  const stamp = new ByteWriter();
  const writeStamp = (time: number): void => {
    const { seenMs, releasedMs, trialCount } = taskTime;
    const reachedMs = Number.isNaN(releasedMs) ? seenMs : releasedMs;
    stamp.varint((time <= reachedMs || taskTime.isAhead(time) ? reachedMs : time) - time);
    stamp.unsignedVarint(2 * partition + Number(trialCount > 0));
  };
  const writeChange = (writer: BatchWriter, key: Row, before: Row | null, after: Row | null, time: number): void => {
    const isStamped = isOrdered || time > taskTime.thresholdMs;
    stamp.length = 0;
    stamp.unsignedVarint(2 * inHand.source + (isStamped ? 1 : 0));
    if (inHand.source > 0) stamp.unsignedVarint(inHand.sourceOffset);
    if (isStamped) writeStamp(time);
    writer.begin(time, stamp.words, stamp.length);
    writeKey(writer, key);
    if (wantsBefore) writeRow(writer, before);
    else writeValue(writer, null);
    writeRow(writer, after);
    writer.end(true, inHand.headers);
  };
  const send: typeof writeChange = (writer, key, before, after, time) => {
    try {
      output.checkTime(time);
      writeChange(writer, key, before, after, time);
      output.checkSize(writer);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      wiring.context.drop("unwritable-value", error.message);
    }
  };
  wiring.connect(node, 0, (key, before, after, time) => {
    if (isTruncation(key, width) && !node.keepsPartition)
      for (let each = 0; each < node.partitions; each++) send(output.writer(each), key, before, after, time);
    else {
      const length = write(key);
      send(output.writerForKey(out.bytes, length, homeOfNull), key, before, after, time);
    }
  });
}

/** With `order`, the changes wait there. */
export function readExchange(node: Exchange, needs: Needs, emit: Emit, wiring: Wiring, order?: ExchangeOrder): void {
  const { context } = wiring;
  const { time: taskTime, inHand } = context;
  const width = node.columns.length;
  const [readKey, readRow] = [rowReader(keyWidth(node)), rowReader(width)];
  const isLookup = (needs.isLookup ?? false) && !order;
  /** A row written before CREATE OR REPLACE added a column is short. */
  const widen = (row: Row | null): Row | null => {
    while (row !== null && row.length < width) row.push(null);
    return row;
  };
  const emitChange = (reader: ByteReader, end: number, time: number): void => {
    let key: Row | undefined;
    let before: Row | null = null;
    let after: Row | null = null;
    try {
      if (reader.at >= 0 && startsWithArray(reader, end)) key = readKey(reader) as Row;
      before = key ? widen(readRow(reader) as Row) : null;
      after = key ? widen(readRow(reader) as Row) : null;
    } catch {
      key = undefined;
    }
    if (key !== undefined && reader.at === end) emit(key, before, after, time);
    else {
      inHand.carry(0, 0);
      const place = reader instanceof RecordCursor ? `, partition ${reader.partition}, offset ${reader.offset}` : "";
      const topic = context.exchangeTopic(node.id);
      context.drop("unreadable-value", `this query did not write the record in topic ${topic}${place}`);
    }
  };
  const enqueue = order?.queuesFor(
    wiring.store(node, "waiting"),
    wiring.layoutOf(node).ordersByTime ?? false,
    emitChange,
  );
  let writer = 0;
  let source = 0;
  let sourceOffset = 0;
  const stampOf = (record: RecordCursor): number => {
    writer = source = 0;
    if (record.keyStart < 0) return record.timestamp;
    record.at = record.keyStart;
    const head = record.unsignedVarint();
    source = head >>> 1;
    sourceOffset = source > 0 ? record.unsignedVarint() : 0;
    if ((head & 1) === 0) return record.timestamp;
    const stampMs = record.timestamp + record.varint();
    writer = record.unsignedVarint();
    return record.at === record.keyEnd ? stampMs : record.timestamp;
  };
  /** A writer whose time is on trial has had only records that were dated ahead. */
  const writtenMs = (stampMs: number): number => (writer & 1 ? taskTime.writtenIfAhead(stampMs) : taskTime.wallMs);
  wiring.addInput({
    node,
    topic: context.exchangeTopic(node.id),
    isLookup,
    timeOf(record) {
      const stampMs = stampOf(record);
      return taskTime.isAhead(stampMs, writtenMs(stampMs)) ? -1 : Math.min(stampMs, record.timestamp);
    },
    process(record) {
      const stampMs = stampOf(record);
      if (!isLookup && stampMs > taskTime.thresholdMs) taskTime.see(stampMs, writtenMs(stampMs));
      record.at = record.valueStart;
      inHand.carry(source, sourceOffset);
      // A stray is reported at once, while its offset is known.
      if (enqueue && record.valueStart >= 0 && startsWithArray(record, record.valueEnd))
        enqueue(writer >> 1, Math.min(stampMs, taskTime.seenMs), record);
      else emitChange(record, record.valueEnd, record.timestamp);
    },
  });
}
