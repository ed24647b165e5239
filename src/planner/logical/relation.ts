import { type ColumnRole, type Source, scanColumns } from "../../plan/catalog.ts";
import { columnExpr, type Expr, fingerprint } from "../../plan/expr.ts";
import { isJoin, type NodeOfKind, type PlanNode, scansOf, shapeOf } from "../../plan/nodes.ts";
import { localNodes } from "../../plan/stored-plan.ts";
import type { Expression } from "../../sql/ast-expression.ts";
import { hasQuirks } from "../../types/quirks.ts";
import { type Field, STRING } from "../../types/sql-type.ts";
import { DAY_MS } from "../../types/time.ts";
import { filtered } from "../push-down.ts";
import { mayBePadded } from "./column-origin.ts";
import type { QueryContext } from "./context.ts";
import { type Hash, hashedParts, place } from "./placement.ts";

/** `joinKey` is the key that a join makes up when no column holds it. `hidden` columns have no name in SQL. */
export type Column = Field &
  Readonly<{
    source?: string;
    role: ColumnRole | "joinKey" | "hidden";
    /** Its place under `*`, for a column of a materialized view. */
    position?: number;
    /** The references to an enclosing query's row that this column of a subquery stands for. */
    standsFor?: readonly Expression[];
  }>;

export type KeyPart = Readonly<{
  /** How a message refers to it. */
  label: string;
  /** Expressions over the row that stand for this part of the key in a select list, best first. */
  selectable: readonly Expr[];
  /** Those, and any others that equal it unless they are NULL. */
  equal: readonly Expr[];
  /** A stream whose select list lacks it is written with no key. */
  isOptional?: boolean;
}>;

/** A plan node, with what only the planner needs to know of it. */
export type Relation = Readonly<{
  node: PlanNode;
  columns: readonly Column[];
  /** The names or aliases in FROM. */
  sources: readonly string[];
  /** After USING: the columns that bare names mean, and their namesakes, which need their source's name. */
  using?: Readonly<{ shown: readonly Column[]; shadowed: readonly Column[] }>;
  key: readonly KeyPart[];
  partitions: number;
  /** Which bytes of the key chose each row's partition. Absent if the key did not. */
  hash?: Hash;
  /** Whether a table's changes carry the row before. */
  hasBefore: boolean;
}>;

export function isAmong(expr: Expr, candidates: readonly Expr[]): boolean {
  const wanted = fingerprint(expr);
  return candidates.some((candidate) => candidate.kind === expr.kind && fingerprint(candidate) === wanted);
}

export function keyPart(label: string, ...exprs: Expr[]): KeyPart {
  return { label, selectable: exprs, equal: exprs };
}

export function scan(source: Source, alias: string, context: QueryContext): Relation {
  const { topic, key, value, headers, window, timestamp } = source;
  const columns = scanColumns(source);
  const copy = columns.findIndex(({ name, role }) => role === "value" && name === source.keyCopy);
  // PARTITION BY ROWTIME leaves a key column of that name.
  const isShadowed = ({ name, role }: Column): boolean =>
    role !== "key" && key.columns.some((column) => column.name === name);
  const shown = (column: Column): Column => {
    const position = source.viewColumns?.indexOf(column.name);
    if (isShadowed(column) || (position === -1 && ["key", "value"].includes(column.role)))
      return { ...column, role: "hidden" };
    return position === undefined ? column : { ...column, position };
  };
  const isSnapshot = source.kind === "TABLE" && context.mode === "pull";
  const partitions = context.partitionsOf(topic);
  // One task of its writer can be behind the others, so a window is kept for a day however short its grace.
  const settlesAfterMs = source.settlesAfterMs === undefined ? undefined : Math.max(source.settlesAfterMs, DAY_MS);
  // Producers may hash one key under different schema ids, so a registry format says nothing of where a key is.
  const isPlaced = key.columns.length > 0 && !context.formats.get(key.format)?.schemas && !value.options.envelope;
  const scanned: Relation = {
    node: {
      kind: "scan",
      source: source.name,
      layout: { topic, key, value, headers, window, timestamp },
      partitions,
      ...(isSnapshot && { isSnapshot }),
      ...(context.mode === "persistent" && source.kind === "TABLE" && window && { settlesAfterMs }),
      isTable: source.kind === "TABLE" && !isSnapshot,
      keyTypes: key.columns.map(({ type }) => type),
      window,
      columns: columns.map(({ name, type }) => ({ name, type })),
    },
    columns: columns.map((column) => shown({ ...column, source: alias })),
    sources: [alias],
    key: key.columns.map(({ name, type }, index) =>
      keyPart(name, columnExpr(index, type), ...(copy < 0 ? [] : [columnExpr(copy, type)])),
    ),
    partitions,
    hash: isPlaced ? key : undefined,
    hasBefore: false,
  };
  return scanned.node.isTable && value.options.envelope ? followingEvents(scanned, context) : scanned;
}

/** A truncation must delete every row, so the rows are always remembered, behind an exchange that takes it to each partition. */
function followingEvents(scanned: Relation, context: QueryContext): Relation {
  const placed = place(scanned, { partitions: scanned.partitions, hash: "internal" }, context);
  const { node: input } = placed;
  return {
    ...placed,
    node: { ...shapeOf(input), kind: "remember", id: context.nextId(), input, followsEvents: true },
    hasBefore: true,
  };
}

export function withBefore(relation: Relation, context: QueryContext): Relation {
  const { node } = relation;
  if (!node.isTable || relation.hasBefore) return relation;
  return {
    ...relation,
    node: { ...shapeOf(node), kind: "remember", id: context.nextId(), input: node },
    hasBefore: true,
  };
}

export function filter(relation: Relation, predicate: Expr, context: QueryContext): Relation {
  const input = withBefore(relation, context);
  return { ...input, node: filtered(input.node, predicate) };
}

export function project(input: PlanNode, items: readonly Readonly<{ name: string; expr: Expr }>[]): PlanNode {
  const columns = items.map(({ name, expr }) => ({ name, type: expr.type }));
  return { ...shapeOf(input), kind: "project", input, exprs: items.map(({ expr }) => expr), columns };
}

export function toStream(relation: Relation): Relation {
  const { node } = relation;
  return node.isTable
    ? { ...relation, node: { ...shapeOf(node), kind: "toStream", input: node, isTable: false } }
    : relation;
}

export function isKeyedBy(relation: Relation, exprs: readonly Expr[]): boolean {
  return exprs.length === relation.key.length && exprs.every((expr, index) => isAmong(expr, relation.key[index].equal));
}

/**
 * The rows' hash under the key `exprs`, if that includes all that placed them. Rows with equal keys are then together
 * already, as a stream keyed by `auction` is for `GROUP BY bidder, auction`.
 *
 * Other statements than a view keep ksqlDB's shuffles, since a replacement that keeps its state needs the same ones.
 * After an outer join, rows with NULL in a joined column may be anywhere.
 */
export function hashWithin(relation: Relation, exprs: readonly Expr[], { isView }: QueryContext): Hash | undefined {
  const { hash, key, node } = relation;
  if (!hash || !isView || localNodes(node).some((each) => isJoin(each) && each.type !== "INNER")) return undefined;
  const { of, parts: placing = [...key.keys()].slice(0, node.partitionColumns) } = hashedParts(hash);
  const parts = placing.map((part) => exprs.findIndex((expr) => isAmong(expr, key[part].selectable)));
  if (parts.length === 0 || parts.includes(-1)) return undefined;
  return parts.length === exprs.length && parts.every((part, index) => part === index) ? of : { of, parts };
}

/** Gives the rows a new key where they are. If that is their old key, they stay placed by it. */
export function rekey(
  relation: Relation,
  key: readonly KeyPart[],
  keepsWindow: boolean,
  context: QueryContext,
): Relation {
  const keys = key.map(({ equal }) => equal[0]);
  const { node, ...rest } = withBefore(relation, context);
  const shape = {
    ...shapeOf(node),
    keyTypes: keys.map(({ type }) => type),
    partitionColumns: undefined,
    window: keepsWindow ? node.window : undefined,
  };
  const hash = isKeyedBy(relation, keys) ? relation.hash : hashWithin(relation, keys, context);
  return { ...rest, node: { ...shape, kind: "rekey", input: node, keys }, key, hash };
}

/** As `rekey`, for a step to which NULL is a key like any other. Rows that an outer join has padded lie where the other side did. */
export function groupedBy(
  relation: Relation,
  key: readonly KeyPart[],
  keepsWindow: boolean,
  context: QueryContext,
): Relation {
  const keyed = rekey(relation, key, keepsWindow, context);
  const isScattered = !hasQuirks(context.settings) && key.some(({ equal }) => mayBePadded(relation.node, equal[0]));
  return isScattered ? { ...keyed, hash: undefined } : keyed;
}

/** Gives a table another key that tells its rows apart just as well. */
export function renamedKey(table: Relation, key: readonly KeyPart[], context: QueryContext): Relation {
  const keyed = rekey(table, key, false, context);
  return { ...keyed, node: { ...(keyed.node as NodeOfKind<"rekey">), keepsIdentity: true } };
}

export const columnExprs = ({ columns }: Pick<Relation, "columns">): Expr[] =>
  columns.map(({ type }, index) => columnExpr(index, type));

/** A table of rows that are placed so that equal ones are together. It keeps the first `keptParts` of their key. */
export function identified(relation: Relation, keptParts: number, context: QueryContext): Relation {
  const { node: input, columns } = relation;
  const identity = { name: "ROW_IDENTITY", type: STRING };
  const node: PlanNode = {
    kind: "identify",
    id: context.nextId(),
    input,
    isTable: true,
    keyTypes: [...input.keyTypes.slice(0, keptParts), STRING],
    columns: [...input.columns, identity],
  };
  const key = [...relation.key.slice(0, keptParts), keyPart(identity.name, columnExpr(columns.length, STRING))];
  return {
    ...relation,
    node,
    columns: [...columns, { ...identity, role: "hidden" }],
    key,
    hash: undefined,
    hasBefore: true,
  };
}

/** The table of a stream's events, or of a union's rows, duplicates and all. Every column is shuffled. */
export function asTable(relation: Relation, context: QueryContext): Relation {
  const key = relation.partitions === 1 ? [] : columnExprs(relation).map((expr) => keyPart("", expr));
  const keyed = rekey(relation, key, false, context);
  const table = identified(place(keyed, { partitions: relation.partitions, hash: "internal" }, context), 0, context);
  return { ...table, node: { ...(table.node as NodeOfKind<"identify">), isByAllColumns: true } };
}

/** Constant rows come from no topic, so they stay in the first task, and what they are joined to comes to them. */
export const isConstant = ({ node }: Relation): boolean => scansOf(node).length === 0;
