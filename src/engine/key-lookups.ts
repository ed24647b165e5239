import { evaluateConstant } from "../dataflow/expressions/evaluate.ts";
import type { Source } from "../planner/catalog.ts";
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
import { keyId } from "../state/value-codec.ts";
import type { Row } from "../types/value.ts";
import type { Metastore } from "./metastore.ts";
import type { Session } from "./session.ts";
import type { World } from "./statements/world.ts";
import { copySpecOf } from "./supervisor.ts";

/** More keys than this are worth a trip to a worker. */
const MAX_KEYS = 100;
const MAX_PREPARED = 256;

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

function prepare(query: Query, source: Source, alias: string, world: World): Prepared | undefined {
  if (world.settings.isOn("freshet.query.wait.for.writes")) return undefined;
  const { environment } = world;
  const plan = planTransient({ ...query, selects: [{ ...query.selects[0], where: undefined }] }, environment);
  if (plan.root.kind !== "project" || plan.root.input.kind !== "scan") return undefined;
  return {
    plan,
    copy: copySpecOf(source),
    lookup: new KeyLookup(plan, world.resources, world.settings.run),
    scope: scopeOf(scan(source, alias, queryContext(environment, "pull")), environment),
    keyColumns: source.key.columns.length,
  };
}

/**
 * Pull queries that ask only for keys. Planning and compiling cost a hundred times what the lookup does, so all that
 * comes before WHERE is kept, for as long as the catalog stays the same.
 */
export class KeyLookups {
  private readonly prepared = new Map<string, Prepared | undefined>();
  private metastore: Metastore | undefined;

  /** Undefined for any other query. */
  match(
    query: Query,
    sql: string,
    session: Session,
    metastore: Metastore,
    world: () => World,
  ): { prepared: Prepared; keys: readonly Row[] } | undefined {
    const { from, where } = query.selects[0];
    if (!where || from.kind !== "source" || !isPlain(query) || session.variables.size > 0) return undefined;
    const source = metastore.sources.get(from.name.name);
    if (source?.kind !== "TABLE") return undefined;
    if (metastore !== this.metastore || this.prepared.size > MAX_PREPARED) this.prepared.clear();
    this.metastore = metastore;
    const name = JSON.stringify([sql.slice(0, from.span.end), from.alias?.name, ...session.properties]);
    if (!this.prepared.has(name))
      this.prepared.set(name, prepare(query, source, from.alias?.name ?? source.name, world()));
    const prepared = this.prepared.get(name);
    const literals = prepared && exactKeysOf(typePredicate(where, prepared.scope, "WHERE"), prepared.keyColumns);
    if (!prepared || !literals || literals.length > MAX_KEYS) return undefined;
    return {
      prepared,
      keys: distinctKeys(literals.map((key) => key.map((part) => evaluateConstant(part, prepared.scope)))),
    };
  }
}
