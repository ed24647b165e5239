import type { Code } from "../codegen/code.ts";
import type { RecordCursor } from "../log/record-cursor.ts";
import { firstValueColumn } from "../planner/catalog.ts";
import type { NodeOfKind } from "../planner/plan.ts";
import { type Input, type Needs, type Step, stronger, type Wiring } from "./change.ts";
import { headerValue, RecordDecoder } from "./record-decoder.ts";

function timeOf({ layout }: NodeOfKind<"scan">, wiring: Wiring): Input["timeOf"] {
  if (!layout.timestamp) return (record) => record.timestamp;
  const decoder = new RecordDecoder(layout, [], undefined, { ...wiring.context, drop: () => {} });
  return (record) => (decoder.read(record) ? decoder.time : -1);
}

/** Gives a condition on the columns before the value's. A record that does not meet it is passed over, its value unread. */
export type Gate = (code: Code, row: readonly string[]) => string;

/** Generates the function that takes one record from its bytes through every stateless step that follows. */
export function wireScan(node: NodeOfKind<"scan">, needs: Needs, step: Step, wiring: Wiring, gate?: Gate): void {
  const { layout } = node;
  const { context } = wiring;
  const keyCount = layout.key.columns.length;
  const firstValue = firstValueColumn(layout);
  const keyUses = layout.key.columns.map((_, index) =>
    node.isTable ? "value" : stronger(needs.key[index], needs.row[index]),
  );
  const valueUses = needs.row.slice(firstValue);
  const decoder = new RecordDecoder(layout, keyUses, gate ? undefined : valueUses, context);
  const valueDecoder = gate ? new RecordDecoder(layout, [], valueUses, context) : decoder;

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
    const columnOf = (source: string, index: number): string =>
      needs.row[index] === "skip" ? "null" : code.local("column", source);
    const row = [
      ...key,
      ...[time, "record.partition", "record.offset"],
      ...(layout.window ? bounds : []),
      ...layout.headers.map((header) => `${code.helper(headerValue)}(record, ${code.constant(header, "header")})`),
    ].map(columnOf);
    const decodedValue = code.constant(valueDecoder, "decoded");
    if (gate) {
      code.line(`if (${gate(code, row)} !== true) return ${time};`);
      code.line(`if (!${decodedValue}.read(record)) return -1;`);
    }
    for (const index of valueUses.keys())
      row.push(columnOf(`${code.constant(valueDecoder.value, "valueCells")}[${index}]`, firstValue + index));
    const hasValue = code.local("hasValue", `${decodedValue}.hasValue`);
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
