import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { RequestOptions, SqlClient } from "../client/client.ts";
import type { Entity, ServerInfo } from "../client/entities.ts";
import { ServerError } from "../client/errors.ts";
import type { QueryRow, QueryStream } from "../client/query-stream.ts";
import type { Logger } from "../engine/configuration.ts";
import { Engine } from "../engine/engine.ts";
import type { Session } from "../engine/session.ts";
import type { OpenQuery } from "../engine/transient-queries.ts";
import { VERSION } from "../engine/version.ts";
import { restJson } from "../formats/json/rest-json.ts";
import { type AddressedRecord, batchesOf } from "../log/records.ts";
import { printedLines } from "../server/endpoints/print.ts";
import { errorBody } from "../server/error-replies.ts";
import { endOfTurn } from "../time/end-of-turn.ts";
import { type Json, parseJson } from "../types/json.ts";
import type { Field } from "../types/sql-type.ts";
import type { Row } from "../types/value.ts";
import type { LibraryClient, Target } from "./library-client.ts";

const SETTLE_CHECK_MS = 1000;

function rethrow(error: unknown): never {
  throw Object.assign(new ServerError(errorBody(error)), { cause: error });
}

/** Its cells are worked out only for a caller that shows them. */
class EngineRow implements QueryRow {
  constructor(
    readonly values: Row,
    readonly isTombstone: boolean,
    private readonly columns: readonly Field[],
  ) {}

  get cells(): Json[] {
    return this.columns.map(({ type }, index) => parseJson(restJson(this.values[index], type, true)));
  }
}

async function* batchesIn(query: OpenQuery, { signal, onNotice }: RequestOptions): AsyncGenerator<QueryRow[]> {
  const close = (): Promise<void> => query.close();
  signal?.addEventListener("abort", close);
  try {
    while (!signal?.aborted) {
      const rows = await query.next(onNotice).catch(rethrow);
      if (!rows) break;
      yield rows.map(({ values, isTombstone }) => new EngineRow(values, isTombstone, query.plan.columns));
      // With no worker threads, rows that never run out would keep timers and signals from being heard.
      if (!query.allRows) await nextTurn();
    }
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener("abort", close);
    await close();
  }
}

/** An engine in this process, which answers and fails as a server's client does. */
export class InProcessClient implements LibraryClient {
  constructor(
    readonly engine: Engine,
    private readonly cleanUp = (): void => {},
  ) {}

  /** With no `keptDirectory`, closing deletes the data. */
  static async open(
    properties: Readonly<Record<string, string>>,
    keptDirectory: string | undefined,
    logger?: Logger,
  ): Promise<InProcessClient> {
    const dataDirectory = keptDirectory ?? mkdtempSync(join(tmpdir(), "freshet-run-"));
    const cleanUp = (): void => void (keptDirectory ?? rmSync(dataDirectory, { recursive: true, force: true }));
    try {
      return new InProcessClient(
        await Engine.open({ dataDirectory, properties, logger, isThrowaway: keptDirectory === undefined }),
        cleanUp,
      );
    } catch (error) {
      cleanUp();
      throw error;
    }
  }

  async info(): Promise<ServerInfo> {
    return { version: VERSION, freshetVersion: VERSION };
  }

  async check(sql: string, options: RequestOptions = {}): ReturnType<SqlClient["check"]> {
    return this.engine.check(sql, this.session(options)).catch(rethrow);
  }

  async execute(sql: string, options: RequestOptions = {}): Promise<Entity[]> {
    return this.engine.execute(sql, this.session(options)).catch(rethrow);
  }

  async query(sql: string, options: RequestOptions = {}): Promise<QueryStream> {
    // A lookup waits for nothing else, so a program that polls would keep its own queries from running.
    await endOfTurn();
    const query = await this.engine.query(sql, this.session(options), options.signal).catch(rethrow);
    return { id: query.id, columns: query.plan.columns, batches: batchesIn(query, options), close: query.close };
  }

  async target(name: string): Promise<Target> {
    const writer = await this.engine.rowWriter(name).catch(rethrow);
    const record = (row: Row): AddressedRecord => writer.record(row.slice(0, -1), row[row.length - 1] as number);
    const write = async (rows: readonly Row[]): Promise<void> =>
      void (await this.engine.resources.log.append(batchesOf(rows.map(record))));
    return { columns: writer.columns, write: (rows) => write(rows).catch(rethrow) };
  }

  async *print(sql: string, options: RequestOptions = {}): AsyncGenerator<string[]> {
    const { engine } = this;
    const { signal = engine.stopping } = options;
    const lines = await printedLines({ engine, stopping: engine.stopping }, sql, this.session(options), signal).catch(
      rethrow,
    );
    for await (const line of lines) yield [line];
  }

  /** Lets the persistent queries process all that has been written. Throws if one of them is failing. */
  async settle(signal: AbortSignal): Promise<void> {
    const failed = new AbortController();
    const check = async (): Promise<void> => {
      const [{ queries }] = await this.engine.execute("SHOW QUERIES;");
      const failing = (queries as { id: string; state: string }[]).find(({ state }) => state === "ERROR");
      if (failing) throw new Error(`Query ${failing.id} is failing, so it has not processed all of its input`);
    };
    const timer = setInterval(() => check().catch((error) => failed.abort(error)), SETTLE_CHECK_MS);
    try {
      await this.engine.settle(AbortSignal.any([signal, failed.signal]));
    } catch (error) {
      if (!signal.aborted) throw failed.signal.reason ?? error;
    } finally {
      clearInterval(timer);
    }
  }

  close(): Promise<void> {
    return this.engine.close().finally(this.cleanUp);
  }

  private session({ properties = new Map(), variables = new Map() }: RequestOptions): Session {
    try {
      return this.engine.session({
        properties: Object.fromEntries(properties),
        variables: Object.fromEntries(variables),
      });
    } catch (error) {
      return rethrow(error);
    }
  }
}
