import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { RequestOptions } from "../../client/client.ts";
import type { Entity, ServerInfo } from "../../client/entities.ts";
import { ServerError } from "../../client/errors.ts";
import type { QueryRow, QueryStream } from "../../client/query-stream.ts";
import { Engine } from "../../engine/engine.ts";
import type { Session } from "../../engine/session.ts";
import type { OpenQuery } from "../../engine/transient-queries.ts";
import { VERSION } from "../../engine/version.ts";
import { restJson } from "../../formats/json/rest-json.ts";
import { printedLines } from "../../server/endpoints/print.ts";
import { errorBody } from "../../server/error-replies.ts";
import { parseJson } from "../../types/json.ts";
import type { Backend } from "./backend.ts";

const SETTLE_CHECK_MS = 1000;

function rethrow(error: unknown): never {
  throw new ServerError(errorBody(error));
}

async function* batchesOf(query: OpenQuery, signal?: AbortSignal): AsyncGenerator<QueryRow[]> {
  const close = (): Promise<void> => query.close();
  signal?.addEventListener("abort", close);
  try {
    while (!signal?.aborted) {
      const rows = await query.next().catch(rethrow);
      if (!rows) break;
      yield rows.map(({ values, isTombstone }) => ({
        cells: query.plan.columns.map(({ type }, index) => parseJson(restJson(values[index], type, true))),
        isTombstone,
      }));
      await nextTurn();
    }
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener("abort", close);
    await close();
  }
}

/** An engine in this process, which answers as a server's client does. */
export class EngineBackend implements Backend {
  private constructor(
    readonly engine: Engine,
    private readonly cleanUp: () => void,
  ) {}

  /** With no `keptDirectory`, closing deletes the data. */
  static async open(
    properties: Readonly<Record<string, string>>,
    keptDirectory: string | undefined,
    warn: (message: string) => void,
  ): Promise<EngineBackend> {
    const dataDirectory = keptDirectory ?? mkdtempSync(join(tmpdir(), "freshet-run-"));
    const cleanUp = (): void => void (keptDirectory ?? rmSync(dataDirectory, { recursive: true, force: true }));
    const report = ({ query }: { query?: string }, message: string): void =>
      warn(query ? `${query}: ${message}` : message);
    const logger = { info: (): void => {}, warn: report, error: report };
    try {
      return new EngineBackend(
        await Engine.open({ dataDirectory, properties, logger, isThrowaway: !keptDirectory }),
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

  async execute(sql: string, options: RequestOptions = {}): Promise<Entity[]> {
    return this.engine.execute(sql, this.session(options)).catch(rethrow);
  }

  async query(sql: string, options: RequestOptions = {}): Promise<QueryStream> {
    const query = await this.engine.query(sql, this.session(options), options.signal).catch(rethrow);
    return { id: query.id, columns: query.plan.columns, batches: batchesOf(query, options.signal), close: query.close };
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
    return this.engine.session({
      properties: Object.fromEntries(properties),
      variables: Object.fromEntries(variables),
    });
  }
}
