import { Engine } from "../engine/engine.ts";
import { ERROR_CODE, RequestError } from "../engine/errors.ts";
import type { Session } from "../engine/session.ts";
import type { OpenQuery } from "../engine/transient-queries.ts";
import { LogError } from "../log/log.ts";
import { type AddressedRecord, batchesOf } from "../log/records.ts";
import type { ResultRow } from "../runtime/results.ts";
import { SqlError } from "../sql/sql-error.ts";
import { type Row, ValueError } from "../types/value.ts";
import type { Backend, Rows, Settings, Target } from "./backend.ts";
import { FreshetError } from "./error.ts";
import type { OpenOptions, Reply } from "./interface.ts";

async function* batchesIn(query: OpenQuery): AsyncGenerator<ResultRow[]> {
  for (let rows = await query.next(); rows; rows = await query.next()) yield rows;
}

/** An engine in the caller's process. */
export class Embedded implements Backend {
  constructor(private readonly engine: Engine) {}

  static async open(options: OpenOptions): Promise<Embedded> {
    const { dataDir = ".freshet", bootstrapServers, extensionDir } = options;
    const { onError = (message, queryId) => console.error(`${queryId ?? "Freshet"}: ${message}`) } = options;
    const properties = {
      ...options.properties,
      ...(bootstrapServers && { "bootstrap.servers": bootstrapServers }),
      ...(extensionDir && { "ksql.extension.dir": extensionDir }),
    };
    const error = (fields: { query?: string }, message: string): void => onError(message, fields.query);
    const logger = { info() {}, warn() {}, error };
    return new Embedded(await Engine.open({ dataDirectory: dataDir, properties, logger }));
  }

  execute(script: string, settings: Settings): Promise<Reply[]> {
    return this.engine.execute(script, this.session(settings));
  }

  async query(text: string, settings: Settings, signal?: AbortSignal): Promise<Rows> {
    const query = await this.engine.query(text, this.session(settings), signal);
    return { columns: query.plan.columns, batches: batchesIn(query), close: () => query.close() };
  }

  async target(name: string): Promise<Target> {
    const writer = await this.engine.rowWriter(name);
    const record = (row: Row): AddressedRecord => writer.record(row.slice(0, -1), row[row.length - 1] as number);
    const write = async (rows: readonly Row[]): Promise<void> =>
      void (await this.engine.resources.log.append(batchesOf(rows.map(record))));
    return { columns: writer.columns, write };
  }

  translate(cause: unknown): unknown {
    if (cause instanceof RequestError) return new FreshetError(cause.message, cause.code, { cause });
    if (cause instanceof LogError) return new FreshetError(cause.message, ERROR_CODE.serverError, { cause });
    if (cause instanceof ValueError) return new FreshetError(cause.message, ERROR_CODE.badRequest, { cause });
    if (!(cause instanceof SqlError)) return cause;
    return new FreshetError([cause.message, cause.hint].filter(Boolean).join(". "), ERROR_CODE.badStatement, { cause });
  }

  close(): Promise<void> {
    return this.engine.close();
  }

  private session(settings: Settings): Session {
    return this.engine.session({ properties: Object.fromEntries(settings) });
  }
}
