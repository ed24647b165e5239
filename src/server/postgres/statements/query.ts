/** SELECT and PRINT. */

import { setImmediate as nextTurn } from "node:timers/promises";
import type { OpenQuery } from "../../../engine/transient-queries.ts";
import type { TransientPlan } from "../../../planner/logical/transient.ts";
import type { ResultRow } from "../../../runtime/transient/results.ts";
import { endOfTurn } from "../../../time/end-of-turn.ts";
import type { QueryNotice } from "../../../types/diagnosis.ts";
import type { Row } from "../../../types/value.ts";
import { printedLines } from "../../endpoints/print.ts";
import { inFreshetSpelling, sourceNamed } from "../names.ts";
import { TEXT } from "../types/built-in.ts";
import type { Column } from "../types/pg-type.ts";
import { columnsOf } from "../types/sql-types.ts";
import { PgError, pgErrorOf } from "../wire/errors.ts";
import { parameterType, plannedType, widenedType } from "./parameters.ts";
import type { Draft, RowsResult, Statement } from "./statement.ts";

/** A plan outlives its runs, so its columns are converted once. */
const converted = new WeakMap<TransientPlan["columns"], readonly Column[]>();

function columnsOfPlan({ columns }: Pick<TransientPlan, "columns">): readonly Column[] {
  const known = converted.get(columns) ?? columnsOf(columns);
  converted.set(columns, known);
  return known;
}

const valuesOf = ({ values }: ResultRow): Row => values;

/** Every result of the engine's passes through here. */
function resultOf(query: OpenQuery, { outbox }: Draft["client"]): RowsResult {
  const tell = ({ message }: QueryNotice): Promise<void> | undefined => {
    outbox.notice(message);
    // A push query may have no row to send for a long time.
    return query.kind === "push" ? outbox.flush() : undefined;
  };
  query.allNotices?.forEach(tell);
  const columns = columnsOfPlan(query.plan);
  if (query.allRows) return { tag: "SELECT", columns, rows: query.allRows.map(valuesOf) };
  const later = {
    next: async () => (await query.next(tell))?.map(valuesOf),
    close: () => void query.close().catch(() => {}),
  };
  return {
    tag: "SELECT",
    columns,
    rows: [],
    later,
    isEndless: query.kind === "push" && query.plan.limit === undefined,
  };
}

async function prepareEngineQuery(draft: Draft): Promise<Statement> {
  const { client, tokens, declared } = draft;
  const { engine, session, writes } = client;
  const sql = inFreshetSpelling(draft.sql, tokens, engine.metastore, true);
  // A push query goes on from the present, so it has nothing to wait for.
  const isPush = tokens.some(({ key }, at) => key === "EMIT" && ["CHANGES", "FINAL"].includes(tokens[at + 1].key));
  const sources = isPush
    ? []
    : [...new Set(tokens.flatMap((token) => sourceNamed(engine.metastore, token)?.name ?? []))];
  const afterWrites = async (open: () => Promise<OpenQuery>): Promise<RowsResult> => {
    await endOfTurn();
    const query = await open();
    writes.markSeen(sources);
    return resultOf(query, client);
  };
  if (draft.isOneOff) {
    const open = (): Promise<OpenQuery> =>
      engine.query(sql, writes.areSeen(sources) ? session : session.waiting(), client.signal);
    return { parameters: [], run: () => afterWrites(open) };
  }

  let prepared = await engine.prepare(sql, session, declared.map(plannedType));
  const types = prepared.parameters.map((type, index) => widenedType(declared[index], type));
  if (types.some((type, index) => type !== prepared.parameters[index]))
    prepared = await engine.prepare(sql, session, types);
  const query = prepared as typeof prepared & { kind: "query" };
  const openWaiting = async (values: Row): Promise<OpenQuery> =>
    ((await engine.prepare(sql, session.waiting(), types)) as typeof query).run(values, client.signal);
  return {
    parameters: types.map((type, index) => parameterType(declared[index], type)),
    columns: columnsOfPlan(query),
    async run(values) {
      if (!writes.areSeen(sources)) return afterWrites(() => openWaiting(values));
      await endOfTurn();
      return resultOf(await query.run(values, client.signal), client);
    },
  };
}

async function prepareCatalogQuery({ client, sql, declared }: Draft): Promise<Statement> {
  const catalog = await import("../catalog/catalog-query.ts");
  const { parameters, columns, rows } = await catalog.prepareCatalogQuery(
    sql,
    declared,
    client,
    client.engine.metastore,
  );
  return {
    parameters,
    columns,
    async run(values) {
      // The evaluation holds the thread, so other clients get their turn between two of a script's queries.
      await nextTurn();
      return { tag: "SELECT", columns, rows: rows(client.engine.metastore, values) };
    },
  };
}

const SYSTEM_NAME = /^(pg_|information_schema$)/i;

/**
 * A query that names a stream or table after FROM is the engine's. Any other is tried in PostgreSQL's dialect first, and
 * then in Freshet's, which may know a function that it calls or a table that another server has just created.
 */
export async function prepareQuery(draft: Draft): Promise<Statement> {
  const { client, tokens } = draft;
  const namesSource = (at: number): boolean => {
    const isQualified = tokens[at + 1]?.key === ".";
    if (isQualified && SYSTEM_NAME.test(tokens[at].text)) return false;
    return sourceNamed(client.engine.metastore, tokens[isQualified ? at + 2 : at]) !== undefined;
  };
  const isNamed = ({ kind }: (typeof tokens)[number]): boolean => kind === "word" || kind === "quotedName";
  const readsSystem = tokens.some(
    (token) =>
      isNamed(token) &&
      SYSTEM_NAME.test(token.text) &&
      token.key !== "PG_CATALOG" &&
      !sourceNamed(client.engine.metastore, token),
  );
  const readsSource = tokens.some(({ key }, at) => (key === "FROM" || key === "JOIN") && namesSource(at + 1));
  if (readsSource && !readsSystem) return prepareEngineQuery(draft);
  try {
    return await prepareCatalogQuery(draft);
  } catch (error) {
    if (!(error instanceof PgError) || (readsSystem && !readsSource)) throw error;
    return prepareEngineQuery({ ...draft, isOneOff: false }).catch((second) => {
      throw tokens.some(({ key }) => key === "FROM") || pgErrorOf(second).condition === "syntaxError" ? second : error;
    });
  }
}

const PRINTED: readonly Column[] = [{ name: "record", type: TEXT }];

export function preparePrint({ client, sql, tokens }: Draft): Statement {
  return {
    parameters: [],
    columns: PRINTED,
    async run() {
      const closing = new AbortController();
      const lines = (await printedLines(client.host, sql, client.session, closing.signal))[Symbol.asyncIterator]();
      const later = {
        async next() {
          const { done, value } = await lines.next();
          return done ? undefined : [[value]];
        },
        close() {
          closing.abort();
          lines.return?.().catch(() => {});
        },
      };
      return {
        tag: "SELECT",
        columns: PRINTED,
        rows: [],
        later,
        isEndless: !tokens.some(({ key }) => key === "LIMIT"),
      };
    },
  };
}
