/** The two ends of a repartition topic. A record's value is the change in our own encoding; it has no key. */
import { ByteWriter } from "../bytes/byte-writer.ts";
import { type Cell, TextSpan } from "../formats/format.ts";
import type { NodeOfKind } from "../planner/plan.ts";
import { readValue, writeArrayStart, writeTextBytes, writeValue } from "../state/value-codec.ts";
import { type Row, ValueError } from "../types/value.ts";
import { asValues, type Emit, everyUse, type Needs, type Wiring } from "./change.ts";
import { KeyEncoder } from "./record-encoder.ts";
import { headersInHand } from "./task-context.ts";

type Exchange = NodeOfKind<"exchange">;

/** What the writing side must provide, so that the reading side gets `needs`. */
export function exchangeNeeds(node: Exchange, needs: Needs): Needs {
  const isText = (index: number): boolean => !node.isTable && node.columns[index].type.kind === "STRING";
  const row = asValues(needs.row).map((use, index) => (use === "value" && isText(index) ? "span" : use));
  return { key: everyUse(needs.key.length, "value"), row, before: needs.before };
}

/** Fills a buffer with the bytes that choose a key's partition; gives their number, or -1 for any partition. */
function hashing(node: Exchange, wiring: Wiring): { out: ByteWriter; write(key: Row): number } {
  if (node.hashAs) {
    const out = new KeyEncoder({ key: node.hashAs }, wiring.context);
    const write = (key: Row): number => {
      try {
        return out.encode(key);
      } catch (error) {
        // The other side's format cannot hold this key, so nothing there can match it.
        if (error instanceof ValueError) return -1;
        throw error;
      }
    };
    return { out, write };
  }
  const out = new ByteWriter();
  const columns = node.keyTypes.length;
  const write = (key: Row): number => {
    out.length = 0;
    for (let index = 0; index < columns; index++) writeValue(out, key[index] === 0 ? 0 : key[index]);
    return out.length;
  };
  return { out, write };
}

/** Text that is still in the input's bytes is copied from there. */
function writeRow(out: ByteWriter, row: readonly Cell[] | null): void {
  if (row === null) writeValue(out, null);
  else {
    writeArrayStart(out, row.length);
    for (let index = 0; index < row.length; index++) {
      const cell = row[index];
      if (cell instanceof TextSpan) writeTextBytes(out, cell.bytes, cell.start, cell.end);
      else writeValue(out, cell);
    }
  }
}

export function writeExchange(node: Exchange, needs: Needs, wiring: Wiring): void {
  const { outputs, exchangeTopic, partition, inHand } = wiring.context;
  const output = outputs.to(exchangeTopic(node.id));
  const { out, write } = hashing(node, wiring);
  wiring.toEmit(node.input, needs, (key, before, after, time) => {
    const length = write(key);
    const writer = output.writerForKey(out.bytes, length, node.isTable ? 0 : partition);
    writer.begin(time, out.bytes, -1);
    writeValue(writer, key);
    writeValue(writer, needs.before ? before : null);
    writeRow(writer, after);
    writer.end(true, headersInHand(inHand));
  });
}

export function readExchange(node: Exchange, needs: Needs, emit: Emit, wiring: Wiring): void {
  const width = node.columns.length;
  /** A row written before CREATE OR REPLACE added a column is short. */
  const widen = (row: Row | null): Row | null => {
    while (row !== null && row.length < width) row.push(null);
    return row;
  };
  wiring.addInput({
    node,
    topic: wiring.context.exchangeTopic(node.id),
    isLookup: needs.isLookup ?? false,
    timeOf: (record) => record.timestamp,
    process(record) {
      record.at = record.valueStart;
      emit(
        readValue(record) as Row,
        widen(readValue(record) as Row),
        widen(readValue(record) as Row),
        record.timestamp,
      );
      return record.timestamp;
    },
  });
}
