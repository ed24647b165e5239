/** Turns the lines of a `/query` reply into columns and rows. */
import { nextToken } from "../../../src/sql/lexer.ts";
import { type Json, JsonNumber, parseLeadingJson } from "../../../src/types/json.ts";
import { ServerError } from "../api/request.ts";

export type Column = Readonly<{ name: string; type?: string }>;

export type ReplySink = Readonly<{
  begin(columns: readonly Column[]): void;
  add(values: readonly Json[], isDeleted: boolean): void;
  fail(error: ServerError): void;
}>;

export function isNumeric({ type = "" }: Column): boolean {
  return /^(INTEGER|BIGINT|DOUBLE|DECIMAL)/.test(type);
}

/** Splits a header's "`A` STRING KEY, `B` MAP<STRING, INT>" at its outermost commas. */
function columnsOf(schema: string): Column[] {
  const columns: Column[] = [];
  for (let name = nextToken(schema, 0); name.kind !== "end"; ) {
    let last = nextToken(schema, name.end);
    for (let depth = 0; last.kind !== "end" && (depth > 0 || last.key !== ","); last = nextToken(schema, last.end)) {
      if (last.key === "<" || last.key === "(") depth++;
      if (last.key === ">" || last.key === ")") depth--;
    }
    columns.push({ name: name.text, type: schema.slice(name.end, last.start).trim().replace(/ KEY$/, "") });
    name = nextToken(schema, last.end);
  }
  return columns;
}

export function memberOf(json: Json | undefined, name: string): Json | undefined {
  return json instanceof Map ? json.get(name) : undefined;
}

/** The reply is one JSON array with an element on each line. */
export function selectReader(sink: ReplySink): (line: string) => void {
  return (line) => {
    const start = line.indexOf("{");
    if (start < 0) return;
    const element = parseLeadingJson(line.slice(start));
    const row = memberOf(element, "row");
    const schema = memberOf(memberOf(element, "header"), "schema");
    const message = memberOf(memberOf(element, "errorMessage") ?? element, "message");
    if (row) sink.add(memberOf(row, "columns") as Json[], memberOf(row, "tombstone") === true);
    else if (typeof schema === "string") sink.begin(columnsOf(schema));
    else if (typeof message === "string") sink.fail(new ServerError({ message, error_code: 50000 }));
  };
}

export const PRINT_COLUMNS: readonly Column[] = ["Time", "Key", "Value", "Partition"].map((name) => ({ name }));

/** PRINT gives plain text, in which a record's own line breaks are not escaped. */
export function printReader(sink: ReplySink): (line: string) => void {
  let record: string | undefined;
  return (line) => {
    if (record === undefined && line.startsWith('{"@type"')) return sink.fail(new ServerError(JSON.parse(line)));
    if (record === undefined && !line.startsWith("rowtime: ")) return;
    record = record === undefined ? line : `${record}\n${line}`;
    if (!/, partition: \d+$/.test(line)) return;
    const parts = /^rowtime: ([^,]*), key: (.*?), value: (.*), partition: (\d+)$/s.exec(record);
    record = undefined;
    if (!parts) return;
    const [key, value] = [parts[2], parts[3]].map((text) => (text === "<null>" ? null : text));
    sink.add([parts[1], key, value, new JsonNumber(parts[4])], false);
  };
}
