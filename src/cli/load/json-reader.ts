import { locate } from "../../sql/diagnostic.ts";
import { type Json, parseJson } from "../../types/json.ts";
import type { Field } from "../../types/sql-type.ts";
import { type JsonPiece, JsonSplitter } from "./json-splitter.ts";
import { type Emit, InputError, type Notice, type ReadOptions, type RowReader } from "./rows.ts";
import { rowError, ValueReader } from "./values.ts";

function objectOf({ text, line, column }: JsonPiece): Map<string, Json> {
  let json: Json;
  try {
    json = parseJson(text.trimEnd());
  } catch (error) {
    const [, position = "0", cause] = /position (\d+): (.*)/.exec((error as Error).message) ?? [];
    const inRow = locate(text, { start: Number(position), end: Number(position) });
    const place = { line: line + inRow.line - 1, column: inRow.column + (inRow.line === 1 ? column - 1 : 0) };
    throw new InputError(`invalid JSON: ${cause}`, place);
  }
  if (json instanceof Map) return json;
  throw new InputError("a row must be a JSON object", { line, column });
}

export function jsonReader(columns: readonly Field[], options: ReadOptions, emit: Emit, notice: Notice): RowReader {
  const values = new ValueReader(options, notice);
  let skipped = 0;
  return new JsonSplitter((piece) => {
    if (skipped++ < options.skip) return emit(undefined);
    const { line } = piece;
    values.line = line;
    try {
      emit({ line, text: values.fromObject(objectOf(piece), columns) });
    } catch (error) {
      throw rowError(error, line);
    }
  });
}
