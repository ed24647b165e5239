import type { Expression, Identifier, Node } from "./ast-expression.ts";

export type SelectItem =
  | Node<{ kind: "expression"; expression: Expression; alias?: Identifier }>
  /** `*` or `source.*` */
  | Node<{ kind: "allColumns"; source?: string }>
  /** `struct->*` */
  | Node<{ kind: "allFields"; struct: Expression }>;

export type Relation =
  | Node<{ kind: "source"; name: Identifier; alias?: Identifier }>
  | Node<{ kind: "subquery"; query: Query; alias?: Identifier }>;

export type JoinType = "INNER" | "LEFT" | "RIGHT" | "FULL";

/** `WITHIN (before, after) GRACE PERIOD …`; a single size sets both. */
export type Within = Node<{ beforeMs: number; afterMs: number; graceMs?: number }>;

export type Join = Node<{ type: JoinType; relation: Relation; within?: Within; on: Expression }>;

export type WindowClause = Node<
  { retentionMs?: number; graceMs?: number } & (
    | { kind: "TUMBLING"; sizeMs: number }
    | { kind: "HOPPING"; sizeMs: number; advanceMs: number }
    | { kind: "SESSION"; gapMs: number }
  )
>;

export type Select = Node<{
  distinct: boolean;
  items: readonly SelectItem[];
  from: Relation;
  joins: readonly Join[];
  window?: WindowClause;
  where?: Expression;
  groupBy?: readonly Expression[];
  partitionBy?: readonly Expression[];
  having?: Expression;
}>;

export type OrderItem = Node<{ expression: Expression; descending: boolean; nulls?: "FIRST" | "LAST" }>;

export type Query = Node<{
  /** `WITH name AS (query), …` */
  views: readonly Readonly<{ name: Identifier; query: Query }>[];
  /** More than one is a UNION ALL. */
  selects: readonly Select[];
  orderBy?: readonly OrderItem[];
  emit?: "CHANGES" | "FINAL";
  limit?: number;
}>;
