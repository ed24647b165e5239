import type { ColumnUse, Encoding } from "../formats/format.ts";
import { formatNamed } from "../formats/formats.ts";
import type { BatchWriter } from "../log/batch-writer.ts";
import type { Plan, PlanNode } from "../planner/plan.ts";
import { type Row, ValueError } from "../types/value.ts";
import { needsAll, type Wiring } from "./change.ts";
import { timeReader } from "./record-decoder.ts";
import { encoderFor, KeyEncoder } from "./record-encoder.ts";
import { headersInHand } from "./task-context.ts";

/** Whether PARTITION BY made the key. */
function hasNewKey(node: PlanNode): boolean {
  if (node.kind === "rekey") return node.needsValue !== undefined;
  return "input" in node && hasNewKey(node.input);
}

/** Writes a persistent query's results straight into the outgoing batches. */
export function writeSink({ root, sink }: Plan, wiring: Wiring): void {
  const { context } = wiring;
  const { inHand } = context;
  const { timestamp } = sink;
  const output = context.outputs.to(sink.topic);
  const keys = new KeyEncoder(sink, context, hasNewKey(root));
  const encodeValue = encoderFor(sink.value, context);
  const [inKey, inValue] = [sink.key, sink.value].map(({ columns }) =>
    columns.findIndex(({ name }) => name === timestamp?.column),
  );
  const readTime = timestamp && timeReader(timestamp);

  const usesOf = ({ format, columns }: Encoding): ColumnUse[] =>
    columns.map(({ name, type }) =>
      type.kind === "STRING" && name !== timestamp?.column && formatNamed(context.formats, format).writesSpans
        ? "span"
        : "value",
    );
  const key = [...usesOf(sink.key), ...needsAll(root).key.slice(sink.key.columns.length)];

  wiring.toEmit(root, { key, row: usesOf(sink.value), before: false }, (key: Row, _before, after, inputTime) => {
    let reason: "invalid-timestamp" | "unwritable-key" | "unwritable-value" = "invalid-timestamp";
    let writer: BatchWriter | undefined;
    try {
      const time =
        readTime !== undefined && after !== null ? readTime(inKey >= 0 ? key[inKey] : after[inValue]) : inputTime;
      reason = "unwritable-key";
      const keyLength = keys.encode(key);
      reason = "unwritable-value";
      writer = output.writerForKey(keys.bytes, keys.hashedLength, context.partition);
      writer.begin(time, keys.bytes, keyLength);
      writer.end(after !== null && encodeValue(after, writer), headersInHand(inHand));
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      writer?.cancel();
      context.drop(reason, error.message);
    }
  });
}
