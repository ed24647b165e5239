import type { RecordCursor } from "../log/record-cursor.ts";
import { scanColumns } from "../planner/catalog.ts";
import type { NodeOfKind } from "../planner/plan.ts";
import { type Input, type Needs, type Step, stronger, type Wiring } from "./change.ts";
import { headerValue, RecordDecoder } from "./record-decoder.ts";

function timeOf({ layout }: NodeOfKind<"scan">, wiring: Wiring): Input["timeOf"] {
  if (!layout.timestamp) return (record) => record.timestamp;
  const decoder = new RecordDecoder(layout, [], undefined, { ...wiring.context, drop: () => {} });
  return (record) => (decoder.read(record) ? decoder.time : -1);
}

/** Generates the function that takes one record from its bytes through every stateless step that follows. */
export function wireScan(node: NodeOfKind<"scan">, needs: Needs, step: Step, wiring: Wiring): void {
  const { layout } = node;
  const { context } = wiring;
  const columns = scanColumns(layout);
  const keyCount = layout.key.columns.length;
  const firstValue = columns.length - layout.value.columns.length;
  const keyUses = layout.key.columns.map((_, index) =>
    node.isTable ? "value" : stronger(needs.key[index], needs.row[index]),
  );
  const decoder = new RecordDecoder(layout, keyUses, needs.row.slice(firstValue), context);

  const process = wiring.generate<(record: RecordCursor) => number>(["record"], (code) => {
    const decoded = code.constant(decoder, "decoded");
    code.line(`if (!${decoded}.read(record)) return -1;`);
    if (node.isTable) {
      const dropNullKey = (): void => context.drop("null-key", "a table's record has no key");
      code.line(`if (!${decoded}.hasKey) return ${code.helper(dropNullKey)}(), -1;`);
    }
    const time = code.local("time", `${decoded}.time`);
    const bounds = [`${decoded}.windowStart`, `${decoded}.windowEnd`];
    const key = keyUses.map((use, index) =>
      use === "skip" ? "null" : code.local("key", `${code.constant(decoder.key, "keyCells")}[${index}]`),
    );
    const sources = [
      ...key,
      ...[time, "record.partition", "record.offset"],
      ...(layout.window ? bounds : []),
      ...layout.headers.map((header) => `${code.helper(headerValue)}(record, ${code.constant(header, "header")})`),
      ...layout.value.columns.map((_, index) => `${code.constant(decoder.value, "valueCells")}[${index}]`),
    ];
    const row = sources.map((source, index) => (needs.row[index] === "skip" ? "null" : code.local("column", source)));
    const hasValue = code.local("hasValue", `${decoded}.hasValue`);
    step(code, { key: [...key, ...bounds.slice(0, needs.key.length - keyCount)], row, hasValue, time });
    code.line(`return ${time};`);
  });
  wiring.addInput({
    node,
    topic: layout.topic,
    isLookup: needs.isLookup ?? false,
    process,
    timeOf: timeOf(node, wiring),
  });
}
