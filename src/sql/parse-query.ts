import type { Expression } from "./ast-expression.ts";
import type { Join, JoinType, OrderItem, Query, Relation, Select, SelectItem } from "./ast-query.ts";
import { expression, keyExpression } from "./parse-expression.ts";
import { wholeNumber } from "./parse-literal.ts";
import { atName, isName, name, optionalAlias, sourceName } from "./parse-name.ts";
import { acceptDistinct } from "./parse-primary.ts";
import { optionalWithin, windowClause } from "./parse-window.ts";
import { refuse } from "./sql-error.ts";
import type { TokenCursor } from "./token-cursor.ts";

/** Each join and each WITH query can deepen the plan, over which later passes recurse. */
export const MAX_JOINS = 100;
export const MAX_VIEWS = 100;

const CLAUSES = ["JOIN", "WINDOW", "WHERE", "GROUP BY", "PARTITION BY", "HAVING", "ORDER BY", "EMIT", "LIMIT"];

export function atQuery(cursor: TokenCursor): boolean {
  return cursor.at("SELECT") || cursor.at("WITH") || cursor.at("(", "SELECT") || cursor.at("(", "WITH");
}

export function query(cursor: TokenCursor): Query {
  const first = cursor.peek();
  const views = cursor.skip("WITH") ? cursor.list(view) : [];
  if (views.length > MAX_VIEWS) refuse(views[MAX_VIEWS].name, `WITH can name at most ${MAX_VIEWS} queries`);
  const terms = [unionTerm(cursor)];
  while (acceptUnionAll(cursor)) terms.push(unionTerm(cursor));
  const ending = {
    ...(cursor.accept("ORDER", "BY") && { orderBy: cursor.list(orderItem) }),
    ...(cursor.accept("EMIT") && { emit: cursor.expectOneOf(["CHANGES", "FINAL"]) }),
    ...(cursor.accept("LIMIT") && { limit: wholeNumber(cursor, "LIMIT") }),
  };
  const misplaced = CLAUSES.find((clause) => cursor.at(...clause.split(" ")));
  if (misplaced) {
    cursor.refuseHere(`Syntax error: ${misplaced} is out of place`, `Clauses come in the order ${CLAUSES.join(", ")}.`);
  }
  const [only] = terms;
  if (terms.length === 1 && "selects" in only && views.length === 0 && Object.keys(ending).length === 0) return only;
  return cursor.node(first, { views, selects: terms.flatMap(selectsOf), ...ending });
}

function subquery(cursor: TokenCursor): Query {
  return cursor.bracketed(() => cursor.nested(query));
}

function view(cursor: TokenCursor): Query["views"][number] {
  const viewName = name(cursor);
  cursor.expect("AS");
  return { name: viewName, query: subquery(cursor) };
}

function acceptUnionAll(cursor: TokenCursor): boolean {
  if (!cursor.skip("UNION")) return false;
  return cursor.accept("ALL") || cursor.fail(undefined, "To drop duplicates, SELECT DISTINCT from a UNION ALL.");
}

function unionTerm(cursor: TokenCursor): Select | Query {
  return cursor.at("(") ? subquery(cursor) : select(cursor);
}

/** A query in brackets that has clauses of its own becomes `SELECT * FROM (query)`. */
function selectsOf(term: Select | Query): readonly Select[] {
  if (!("selects" in term)) return [term];
  const { span, views, orderBy, emit, limit } = term;
  if (views.length === 0 && !orderBy && !emit && limit === undefined) return term.selects;
  const from: Relation = { kind: "subquery", query: term, span };
  return [{ distinct: false, items: [{ kind: "allColumns", span }], from, joins: [], span }];
}

function select(cursor: TokenCursor): Select {
  const first = cursor.peek();
  cursor.expect("SELECT");
  const distinct = acceptDistinct(cursor);
  const items = cursor.list(selectItem);
  cursor.expect("FROM");
  const from = relation(cursor);
  const joins = joinList(cursor);
  const afterJoins = cursor.peek();
  return cursor.node(first, {
    distinct,
    items,
    from,
    joins,
    ...(cursor.accept("WINDOW") && { window: windowClause(cursor, afterJoins) }),
    ...(cursor.accept("WHERE") && { where: expression(cursor) }),
    ...(cursor.accept("GROUP", "BY") && { groupBy: keyList(cursor, "GROUP BY") }),
    ...(cursor.accept("PARTITION", "BY") && { partitionBy: keyList(cursor, "PARTITION BY") }),
    ...(cursor.accept("HAVING") && { having: expression(cursor) }),
  });
}

function selectItem(cursor: TokenCursor): SelectItem {
  const first = cursor.peek();
  if (cursor.skip("*")) return cursor.node(first, { kind: "allColumns" });
  if (isName(first) && cursor.peek(1).key === "." && cursor.peek(2).key === "*") {
    const source = name(cursor).name;
    cursor.expect(".", "*");
    return cursor.node(first, { kind: "allColumns", source });
  }
  const selected = expression(cursor);
  if (cursor.skip("->", "*")) return cursor.node(first, { kind: "allFields", struct: selected });
  const alias = optionalAlias(cursor);
  return cursor.node(first, { kind: "expression", expression: selected, ...(alias && { alias }) });
}

function relation(cursor: TokenCursor): Relation {
  const first = cursor.peek();
  if (isName(first) && !atName(cursor)) cursor.fail("the name of a stream or table");
  const input = cursor.at("(")
    ? ({ kind: "subquery", query: subquery(cursor) } as const)
    : ({ kind: "source", name: sourceName(cursor) } as const);
  const alias = optionalAlias(cursor);
  return cursor.node(first, { ...input, ...(alias && { alias }) });
}

function joinType(cursor: TokenCursor): JoinType | undefined {
  if (cursor.at(",")) cursor.refuseHere("A join needs a condition", "Write FROM a JOIN b ON a.id = b.id.");
  if (cursor.accept("JOIN")) return "INNER";
  const type = (["INNER", "LEFT", "RIGHT", "FULL"] as const).find((word) => cursor.skip(word));
  if (!type) return undefined;
  if (type !== "INNER") cursor.accept("OUTER");
  cursor.expect("JOIN");
  return type;
}

function joinList(cursor: TokenCursor): Join[] {
  const joins: Join[] = [];
  for (;;) {
    const first = cursor.peek();
    const isCross = cursor.skip("CROSS", "JOIN");
    const type = isCross ? "INNER" : joinType(cursor);
    if (!type) return joins;
    if (joins.length === MAX_JOINS) cursor.refuseHere(`A SELECT can have at most ${MAX_JOINS} joins`);
    const joined = relation(cursor);
    const within = optionalWithin(cursor);
    if (!isCross) cursor.expect("ON");
    const on = isCross ? cursor.node(first, { kind: "boolean", value: true }) : expression(cursor);
    joins.push(cursor.node(first, { type, relation: joined, ...(within && { within }), on }));
  }
}

/** Whether `(a, b)` comes next, as opposed to `(a + b) * c`. */
function atBracketedList(cursor: TokenCursor): boolean {
  if (!cursor.at("(")) return false;
  for (let ahead = 1, depth = 1; depth > 0 && !cursor.atEnd(ahead); ahead++) {
    const { key } = cursor.peek(ahead);
    if (key === "," && depth === 1) return true;
    if (key === "(" || key === "[") depth++;
    if (key === ")" || key === "]") depth--;
  }
  return false;
}

function keyList(cursor: TokenCursor, clause: string): Expression[] {
  if (cursor.at("(", ")")) cursor.refuseHere(`${clause} needs at least one expression`);
  const keys = atBracketedList(cursor) ? cursor.bracketedList(expression) : cursor.list(keyExpression);
  if (cursor.at("AND") || cursor.at("OR")) {
    cursor.fail(undefined, `Separate the keys of ${clause} with commas. A condition that is one key goes in brackets.`);
  }
  return keys;
}

function orderItem(cursor: TokenCursor): OrderItem {
  return cursor.node(cursor.peek(), {
    expression: expression(cursor),
    descending: cursor.acceptOneOf(["ASC", "DESC"]) === "DESC",
    ...(cursor.accept("NULLS") && { nulls: cursor.expectOneOf(["FIRST", "LAST"]) }),
  });
}
