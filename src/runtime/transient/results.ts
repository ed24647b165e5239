/** The end of a push or pull query's pipeline: rows for the client. */
import { ByteReader } from "../../bytes/byte-reader.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { Pipeline } from "../../dataflow/pipeline.ts";
import type { TaskContext } from "../../dataflow/task-context.ts";
import { needsAll } from "../../plan/needs.ts";
import type { TransientPlan } from "../../planner/logical/transient.ts";
import { transientLayout } from "../../planner/physical/physical-plan.ts";
import { readValue, writeItems } from "../../state/value-codec.ts";
import type { Row, Value } from "../../types/value.ts";

/** A tombstone says that a table's row is gone. Only its key columns and window bounds have values. */
export type ResultRow = Readonly<{ values: Row; isTombstone: boolean }>;

export function compileTransient(
  plan: TransientPlan,
  context: TaskContext,
  collect: (row: ResultRow) => void,
): Pipeline {
  const { root, layouts } = transientLayout(plan.root, context);
  const { window, keyTypes } = root;
  const ofKey = (key: Row, source: TransientPlan["fromKey"][number]): Value => {
    if (typeof source === "number") return key[source];
    if (source === null || !window) return null;
    const start = key[keyTypes.length] as number;
    if (source === "WINDOWSTART") return start;
    return window.type === "SESSION" ? key[keyTypes.length + 1] : start + window.sizeMs;
  };
  const all = needsAll(root);
  const pipeline = new Pipeline(layouts, context);
  pipeline.toEmit(root, root.isTable ? all : { ...all, key: all.key.map(() => "skip") }, (key, _before, after) => {
    if (after) collect({ values: after, isTombstone: false });
    else if (root.isTable) collect({ values: plan.fromKey.map((source) => ofKey(key, source)), isTombstone: true });
  });
  return pipeline;
}

/** Rows cross between threads in our own encoding, which is quicker than a structured clone and keeps Buffers Buffers. */
export function packRow(out: ByteWriter, { values, isTombstone }: ResultRow): void {
  out.unsignedVarint(2 * values.length + Number(isTombstone));
  writeItems(out, values, values.length);
}

class UnpackedRow implements ResultRow {
  constructor(
    readonly values: Row,
    readonly isTombstone: boolean,
  ) {}
}

/**
 * No row is made by a literal. V8 judges a literal by its first few hundred objects, and if a collection finds those
 * alive, as the rows of one reply are, it puts all later ones in the old generation.
 */
export function unpackRows(packed: Uint8Array): ResultRow[] {
  const reader = new ByteReader(Buffer.from(packed.buffer, packed.byteOffset, packed.length));
  const rows: ResultRow[] = [];
  let blank: Value[] = [];
  while (reader.at < packed.length) {
    const head = reader.unsignedVarint();
    const width = head >> 1;
    if (blank.length !== width) blank = Array.from({ length: width }, () => null);
    const values = blank.slice();
    for (let index = 0; index < width; index++) values[index] = readValue(reader);
    rows.push(new UnpackedRow(values, (head & 1) === 1));
  }
  return rows;
}
