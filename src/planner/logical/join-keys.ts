/** The keys of a join's inputs and of its result. */
import { type Expr, shifted } from "../../plan/expr.ts";
import { type JoinKind, keyWidth, type NodeOfKind, type PlanNode } from "../../plan/nodes.ts";
import { BIGINT, BOOLEAN, type SqlType } from "../../types/sql-type.ts";
import { windowBoundOf } from "./column-origin.ts";
import type { QueryContext } from "./context.ts";
import type { Equality } from "./join-condition.ts";
import { hashWithin, isAmong, type KeyPart, keyPart, type Relation, rekey, withBefore } from "./relation.ts";

/** Keys a side by `exprs`. A table's old key follows, and its window becomes plain parts of that. */
export function byJoinKey(side: Relation, exprs: readonly Expr[], context: QueryContext): Relation {
  const isKey = (expr: Expr, index: number): boolean => isAmong(expr, side.key[index].selectable);
  const isKeyed = !side.node.window && exprs.length === side.key.length && exprs.every(isKey);
  const joinKey = exprs.map((expr) => keyPart("", expr));
  const hash = isKeyed ? side.hash : hashWithin(side, exprs, context);
  if (!side.node.isTable) return { ...rekey(side, joinKey, false, context), hash };
  if (isKeyed) return side;
  const { node: input, ...rest } = withBefore(side, context);
  const bounds = Array.from({ length: keyWidth(input) - input.keyTypes.length }, () => BIGINT);
  const node: PlanNode = {
    kind: "rekey",
    input,
    keys: exprs,
    keepsIdentity: true,
    isTable: true,
    keyTypes: [...exprs.map(({ type }) => type), ...input.keyTypes, ...bounds],
    partitionColumns: exprs.length,
    columns: input.columns,
  };
  const key = [...joinKey, ...side.key, ...bounds.map(() => keyPart("the window"))];
  return { ...rest, node, key, hash };
}

/** The parts of a side's key that tell apart its rows with one join key. */
export function identityParts({ key }: Relation, joinKeyWidth: number): number[] {
  const joinKey = key.slice(0, joinKeyWidth).flatMap(({ selectable }) => selectable);
  const isNew = ({ selectable }: KeyPart): boolean => !selectable.some((expr) => isAmong(expr, joinKey));
  return key.flatMap((part, index) => (index >= joinKeyWidth && isNew(part) ? [index] : []));
}

/** Only a side that is never padded is sure to hold the join key. */
function joinKeyPart(type: JoinKind, { left, joinedRight, labels }: Equality): KeyPart {
  const holds = [type !== "RIGHT" && type !== "FULL", type === "INNER" || type === "RIGHT"];
  const label = labels.filter((_, side) => holds[side] || type === "FULL").join(" or ");
  return keyPart(label, ...[left, joinedRight].filter((_, side) => holds[side]));
}

export function eventKey(type: JoinKind, equalities: readonly Equality[]): KeyPart[] {
  return equalities.map((equality) => ({ ...joinKeyPart(type, equality), isOptional: true }));
}

/** The key of a `join` node that gives a table. A padded row has NULL for the missing identity, as in its columns. */
export function joinedKey(
  sides: readonly Relation[],
  type: JoinKind,
  equalities: readonly Equality[],
  identities: readonly (readonly number[])[],
): { key: KeyPart[]; keyTypes: SqlType[] } {
  const key = equalities.map((equality) => joinKeyPart(type, equality));
  const keyTypes = equalities.map(({ left }) => left.type);
  const offsets = [0, sides[0].columns.length];
  for (const [side, { key: own, node }] of sides.slice(0, type === "MARK" ? 1 : 2).entries()) {
    const isPadded = type === "FULL" || type === (side === 0 ? "RIGHT" : "LEFT");
    for (const part of identities[side]) {
      const exprs = own[part].selectable.filter(({ kind }) => !isPadded || kind === "column");
      key.push(keyPart(own[part].label, ...exprs.map((expr) => shifted(expr, offsets[side]))));
      keyTypes.push(node.keyTypes[part]);
    }
  }
  return type === "FULL" ? { key: [...key, keyPart("the side")], keyTypes: [...keyTypes, BOOLEAN] } : { key, keyTypes };
}

/** If two tables are joined on bounds of windows that close: when neither can change a join key's rows any more. */
export function expiryOf(
  left: Relation,
  right: Relation,
  equalities: readonly Equality[],
): NodeOfKind<"join">["expiry"] {
  for (const [keyPart, equality] of equalities.entries()) {
    const bounds = [windowBoundOf(left.node, equality.left), windowBoundOf(right.node, equality.right)];
    if (!bounds.every((bound) => bound !== undefined)) continue;
    const spans = bounds.map(({ isStart, sizeMs, settlesAfterMs }) => (isStart ? sizeMs : 0) + settlesAfterMs);
    return { keyPart, afterMs: Math.max(...spans) };
  }
  return undefined;
}
