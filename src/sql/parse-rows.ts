/** INSERT and DELETE. Each rule starts after its first word. */
import type { StatementOf } from "./ast-statement.ts";
import { optionalProperties, type Unplaced } from "./parse-definition.ts";
import { expression } from "./parse-expression.ts";
import { columnName, sourceName } from "./parse-name.ts";
import { atQuery, query } from "./parse-query.ts";
import type { TokenCursor } from "./token-cursor.ts";

type Row = Pick<StatementOf<"insertValues">, "columns" | "values">;

/** `(columns) VALUES (values)`, where the columns are optional. */
export function row(cursor: TokenCursor, keyword: "VALUES" | "KEY"): Row {
  const named = cursor.at("(") && { columns: cursor.bracketedList(columnName) };
  if (named && atQuery(cursor)) cursor.fail(keyword, "With a SELECT, leave out the column list and use aliases.");
  cursor.expect(keyword);
  const values = cursor.bracketedList(expression);
  if (cursor.at(",")) cursor.refuseHere(`${keyword} takes one row`, "Write a statement for each row.");
  return { ...named, values };
}

export function insert(cursor: TokenCursor): Unplaced {
  cursor.expect("INTO");
  const target = sourceName(cursor);
  const properties = cursor.at("WITH", "(") ? optionalProperties(cursor) : [];
  if (properties.length > 0 || atQuery(cursor))
    return { kind: "insertSelect", target, properties, query: query(cursor) };
  if (!cursor.at("(") && !cursor.at("VALUES")) cursor.expectOneOf(["VALUES", "SELECT"]);
  return { kind: "insertValues", target, ...row(cursor, "VALUES") };
}

export function deleteRows(cursor: TokenCursor): Unplaced {
  cursor.expect("FROM");
  return { kind: "delete", target: sourceName(cursor), ...(cursor.accept("WHERE") && { where: expression(cursor) }) };
}
