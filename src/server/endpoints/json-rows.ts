/** From a line of JSON to the record of a stream or table. */
import { MAX_TIME_MS } from "../../dataflow/record-decoder.ts";
import type { RowWriter } from "../../engine/row-writer.ts";
import { valueFromJson } from "../../formats/json/rest-json.ts";
import type { AddressedRecord } from "../../log/records.ts";
import type { Json } from "../../types/json.ts";
import { BIGINT, type Field, structOf, TIMESTAMP } from "../../types/sql-type.ts";
import { type Row, ValueError } from "../../types/value.ts";
import { jsonObjectOf } from "../request-body.ts";

export class ColumnError extends ValueError {
  constructor(
    readonly column: string,
    message: string,
  ) {
    super(message);
  }
}

export type RowRules = Readonly<{ needsKey: boolean; takesRowtime: boolean }>;

/** On failure, reads the columns one by one to learn which is at fault. */
function rowOf(json: Map<string, Json>, columns: readonly Field[]): Row {
  try {
    return valueFromJson(json, structOf(columns)) as Row;
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    if (columns.length === 1) throw new ColumnError(columns[0].name, error.message);
    for (const column of columns) rowOf(json, [column]);
    throw error;
  }
}

/** Epoch milliseconds or ISO text. */
function rowtimeOf(json: Map<string, Json>): number {
  const given = json.get("ROWTIME") ?? json.get("rowtime") ?? null;
  if (given === null) return Date.now();
  const type = typeof given === "string" ? TIMESTAMP : BIGINT;
  const timeMs = Number(rowOf(json, [{ name: "ROWTIME", type }])[0]);
  if (timeMs >= 0 && timeMs <= MAX_TIME_MS) return timeMs;
  throw new ColumnError("ROWTIME", "ROWTIME must be between the years 1970 and 9999");
}

/** The function throws `ValueError`. */
export function rowReader(writer: RowWriter, { needsKey, takesRowtime }: RowRules): (line: Buffer) => AddressedRecord {
  const { key, kind, keyCopy } = writer.source;
  const required = (needsKey || kind === "TABLE") && !keyCopy ? key.columns : [];
  return (line) => {
    const json = jsonObjectOf(line);
    const row = rowOf(json, writer.columns);
    const missing = required.find((_, index) => row[index] === null);
    if (missing) throw new ColumnError(missing.name, `Key field must be specified: ${missing.name}`);
    return writer.record(row, takesRowtime ? rowtimeOf(json) : Date.now());
  };
}
