/** The end of a push or pull query's pipeline: rows for the client. */
import { needsAll, type Wiring } from "../dataflow/change.ts";
import type { TransientPlan } from "../planner/query/transient.ts";
import { decodeValue, encodeValue } from "../state/value-codec.ts";
import type { Row, Value } from "../types/value.ts";

/** A tombstone says that a table's row is gone. Only its key columns and window bounds have values. */
export type ResultRow = Readonly<{ values: Row; isTombstone: boolean }>;

export function collectResults(
  { root, fromKey }: TransientPlan,
  collect: (row: ResultRow) => void,
  wiring: Wiring,
): void {
  const { window, keyTypes } = root;
  const ofKey = (key: Row, source: TransientPlan["fromKey"][number]): Value => {
    if (typeof source === "number") return key[source];
    if (source === null || !window) return null;
    const start = key[keyTypes.length] as number;
    if (source === "WINDOWSTART") return start;
    return window.type === "SESSION" ? key[keyTypes.length + 1] : start + window.sizeMs;
  };
  const all = needsAll(root);
  wiring.toEmit(root, root.isTable ? all : { ...all, key: all.key.map(() => "skip") }, (key, _before, after) => {
    if (after) collect({ values: after, isTombstone: false });
    else if (root.isTable) collect({ values: fromKey.map((source) => ofKey(key, source)), isTombstone: true });
  });
}

/** Rows cross between threads in our own encoding, which is quicker than a structured clone and keeps Buffers Buffers. */
export function packRows(rows: readonly ResultRow[]): Uint8Array {
  return new Uint8Array(encodeValue(rows.map(({ values, isTombstone }) => [values, isTombstone])));
}

export function unpackRows(packed: Uint8Array): ResultRow[] {
  const rows = decodeValue(Buffer.from(packed.buffer, packed.byteOffset, packed.length)) as [Row, boolean][];
  return rows.map(([values, isTombstone]) => ({ values, isTombstone }));
}
