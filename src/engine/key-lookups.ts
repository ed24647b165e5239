import { evaluateConstant } from "../dataflow/expressions/evaluate.ts";
import type { Scope } from "../planner/expressions/scope.ts";
import { typePredicate } from "../planner/expressions/type-expression.ts";
import { exactKeysOf } from "../planner/key-range.ts";
import { queryContext } from "../planner/query/context.ts";
import { scopeOf } from "../planner/query/names.ts";
import { scan } from "../planner/query/relation.ts";
import { planTransient, type TransientPlan } from "../planner/query/transient.ts";
import { KeyLookup } from "../runtime/key-lookup.ts";
import type { CopySpec } from "../runtime/table-copy.ts";
import type { Query } from "../sql/ast-query.ts";
import { parseLastExpression, parseStatement } from "../sql/parser.ts";
import { SqlError } from "../sql/sql-error.ts";
import { keyId } from "../state/value-codec.ts";
import type { Row } from "../types/value.ts";
import type { Metastore } from "./metastore.ts";
import type { Session } from "./session.ts";
import type { World } from "./statements/world.ts";
import { copySpecOf } from "./supervisor.ts";

/** More keys than this are worth a trip to a worker. */
const MAX_KEYS = 100;
const MAX_PREPARED = 256;
const MAX_CHARACTERS = 20_000;
const UP_TO_WHERE = /^.*?\bWHERE(?=[\s(])/is;

type Prepared = Readonly<{ plan: TransientPlan; copy: CopySpec; lookup: KeyLookup; scope: Scope; keyColumns: number }>;

export function distinctKeys(keys: readonly Row[]): readonly Row[] {
  return keys.length === 1 ? keys : [...new Map(keys.map((key) => [keyId(key), key])).values()];
}

/** `SELECT … FROM name WHERE …`, and nothing more. */
function isPlain({ views, selects, orderBy, emit, limit }: Query): boolean {
  const [{ distinct, joins, window, groupBy, partitionBy, having }] = selects;
  const extras = orderBy ?? emit ?? limit ?? window ?? groupBy ?? partitionBy ?? having;
  return extras === undefined && !distinct && views.length + joins.length === 0 && selects.length === 1;
}

/** What `work` refuses is left to the general path, which says why. */
function unlessRefused<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof SqlError) return undefined;
    throw error;
  }
}

/** `head` ends with the word WHERE, though that may be part of a comment or of quoted text. */
function prepare(head: string, session: Session, world: World): Prepared | undefined {
  const statement = parseStatement(`${head} TRUE`, undefined, session.substitutions);
  if (statement.kind !== "query" || !isPlain(statement.query)) return undefined;
  const [select] = statement.query.selects;
  const { from, where } = select;
  if (from.kind !== "source" || where?.span.start !== head.length + 1) return undefined;
  const source = world.metastore.sources.get(from.name.name);
  if (source?.kind !== "TABLE" || world.settings.isOn("freshet.query.wait.for.writes")) return undefined;
  const { environment } = world;
  const plan = planTransient({ ...statement.query, selects: [{ ...select, where: undefined }] }, environment);
  if (plan.root.kind !== "project" || plan.root.input.kind !== "scan") return undefined;
  return {
    plan,
    copy: copySpecOf(source),
    lookup: new KeyLookup(plan, world.resources, world.settings.run),
    scope: scopeOf(scan(source, from.alias?.name ?? source.name, queryContext(environment, "pull")), environment),
    keyColumns: source.key.columns.length,
  };
}

export type KeyMatch = Readonly<{ prepared: Prepared; keys: readonly Row[] }>;

/**
 * Pull queries that ask only for keys. Planning and compiling cost a hundred times what the lookup does, so the text up
 * to WHERE is prepared once, for as long as the catalog stays the same, and only the condition is parsed each time.
 */
export class KeyLookups {
  private readonly prepared = new Map<string, Prepared | undefined>();
  private metastore: Metastore | undefined;

  /** Undefined for any other text. */
  match(sql: string, session: Session, metastore: Metastore, world: () => World): KeyMatch | undefined {
    const head = sql.length <= MAX_CHARACTERS && session.variables.size === 0 && UP_TO_WHERE.exec(sql)?.[0];
    if (!head) return undefined;
    if (metastore !== this.metastore || this.prepared.size > MAX_PREPARED) this.prepared.clear();
    this.metastore = metastore;
    const name = session.properties.size === 0 ? head : JSON.stringify([head, ...session.properties]);
    return unlessRefused(() => {
      const condition = parseLastExpression(sql, head.length, session.substitutions);
      if (!this.prepared.has(name)) this.prepared.set(name, prepare(head, session, world()));
      const prepared = this.prepared.get(name);
      const literals = prepared && exactKeysOf(typePredicate(condition, prepared.scope, "WHERE"), prepared.keyColumns);
      if (!prepared || !literals || literals.length > MAX_KEYS) return undefined;
      const keys = literals.map((key) => key.map((part) => evaluateConstant(part, prepared.scope)));
      return { prepared, keys: distinctKeys(keys) };
    });
  }
}
