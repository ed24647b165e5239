import type { Identifier } from "./ast-expression.ts";
import type { Join, OrderItem, Query, Relation, Select, SelectItem, WindowClause, Within } from "./ast-query.ts";
import { DURATION_UNITS_MS } from "./keywords.ts";
import { phrase, printAccessed, printExpression, printIdentifier, printKey, printList } from "./print-expression.ts";

/** In the largest unit that divides it. */
export function printDuration(ms: number): string {
  const [unit, unitMs] = [...DURATION_UNITS_MS].find(([, size]) => ms >= size && ms % size === 0) ?? ["SECONDS", 1000];
  return `${ms / unitMs} ${ms === unitMs ? unit.slice(0, -1) : unit}`;
}

function aliased(text: string, alias: Identifier | undefined): string {
  return alias ? `${text} AS ${printIdentifier(alias.name)}` : text;
}

function printItem(item: SelectItem): string {
  switch (item.kind) {
    case "expression":
      return aliased(printExpression(item.expression), item.alias);
    case "allColumns":
      return item.source === undefined ? "*" : `${printIdentifier(item.source)}.*`;
    case "allFields":
      return `${printAccessed(item.struct)}->*`;
  }
}

function printRelation(relation: Relation): string {
  const input = relation.kind === "source" ? printIdentifier(relation.name.name) : `(${printQuery(relation.query)})`;
  return aliased(input, relation.alias);
}

function printGrace(graceMs: number | undefined): string | false {
  return graceMs !== undefined && `GRACE PERIOD ${printDuration(graceMs)}`;
}

function printWithin({ beforeMs, afterMs, graceMs }: Within): string {
  const size = beforeMs === afterMs ? printDuration(beforeMs) : `(${printList([beforeMs, afterMs], printDuration)})`;
  return phrase("WITHIN", size, printGrace(graceMs));
}

function printJoin({ type, relation, within, on }: Join): string {
  return phrase(type, "JOIN", printRelation(relation), within && printWithin(within), "ON", printExpression(on));
}

function printWindow(window: WindowClause): string {
  const parts = [
    window.kind === "SESSION" ? printDuration(window.gapMs) : `SIZE ${printDuration(window.sizeMs)}`,
    window.kind === "HOPPING" && `ADVANCE BY ${printDuration(window.advanceMs)}`,
    window.retentionMs !== undefined && `RETENTION ${printDuration(window.retentionMs)}`,
    printGrace(window.graceMs),
  ];
  return `WINDOW ${window.kind} (${parts.filter(Boolean).join(", ")})`;
}

function printSelect({ distinct, items, from, joins, window, where, groupBy, partitionBy, having }: Select): string {
  return phrase(
    distinct ? "SELECT DISTINCT" : "SELECT",
    printList(items, printItem),
    `FROM ${printRelation(from)}`,
    joins.map(printJoin).join(" "),
    window && printWindow(window),
    where && `WHERE ${printExpression(where)}`,
    groupBy && `GROUP BY ${printList(groupBy, printKey)}`,
    partitionBy && `PARTITION BY ${printList(partitionBy, printKey)}`,
    having && `HAVING ${printExpression(having)}`,
  );
}

function printOrderItem({ expression, descending, nulls }: OrderItem): string {
  return phrase(printExpression(expression), descending && "DESC", nulls && `NULLS ${nulls}`);
}

export function printQuery({ views, selects, orderBy, emit, limit }: Query): string {
  const named = printList(views, ({ name, query }) => `${printIdentifier(name.name)} AS (${printQuery(query)})`);
  return phrase(
    named && `WITH ${named}`,
    selects.map(printSelect).join(" UNION ALL "),
    orderBy && `ORDER BY ${printList(orderBy, printOrderItem)}`,
    emit && `EMIT ${emit}`,
    limit !== undefined && `LIMIT ${limit}`,
  );
}
