import { Client } from "../client/client.ts";
import { fieldOfInfo, type SourceInfo } from "../client/entities.ts";
import { ConnectionError, ServerError } from "../client/errors.ts";
import { type QueryStream, valuesOf } from "../client/query-stream.ts";
import { restJson } from "../formats/json/rest-json.ts";
import { BIGINT, quoteName, structOf } from "../types/sql-type.ts";
import type { Row } from "../types/value.ts";
import type { Backend, Rows, Settings, Target } from "./backend.ts";
import { FreshetError } from "./error.ts";
import type { ConnectOptions, Reply } from "./interface.ts";

/** Well below what a server takes in one request. */
const CHARACTERS_PER_REQUEST = 500_000;

async function* batchesIn({ batches, columns }: QueryStream): Rows["batches"] {
  for await (const rows of batches)
    yield rows.map((row) => ({ values: valuesOf(row, columns), isTombstone: row.isTombstone }));
}

/** A server, over HTTP. */
export class Remote implements Backend {
  private readonly client: Client;

  constructor(url: string, options: ConnectOptions) {
    this.client = new Client(url, options);
  }

  /** Fails unless a server answers and takes the credentials. */
  async check(): Promise<void> {
    await this.client.execute("SHOW VARIABLES;");
  }

  execute(script: string, properties: Settings): Promise<Reply[]> {
    return this.client.execute(script, { properties });
  }

  async query(text: string, properties: Settings, signal?: AbortSignal): Promise<Rows> {
    const query = await this.client.query(text, { properties, signal });
    return { columns: query.columns, batches: batchesIn(query), close: query.close };
  }

  async target(name: string): Promise<Target> {
    const [{ sourceDescription }] = await this.client.execute(`DESCRIBE ${quoteName(name)};`);
    const { fields } = sourceDescription as SourceInfo;
    const columns = fields.filter(({ type }) => type !== "HEADER").map(fieldOfInfo);
    // Inside a struct, times are written as numbers, which keep their milliseconds.
    const type = structOf([...columns, { name: "ROWTIME", type: BIGINT }]);
    const write = async (rows: readonly Row[]): Promise<void> => {
      const lines: string[] = [];
      let characters = 0;
      for (const [index, row] of rows.entries()) {
        characters += lines[lines.push(restJson(row, type)) - 1].length;
        if (characters < CHARACTERS_PER_REQUEST && index < rows.length - 1) continue;
        await this.client.insertRows(name, lines.splice(0));
        characters = 0;
      }
    };
    return { columns, write };
  }

  translate(cause: unknown): unknown {
    if (cause instanceof ServerError) return new FreshetError(cause.message, cause.code, { cause });
    return cause instanceof ConnectionError ? new FreshetError(cause.message, undefined, { cause }) : cause;
  }

  close(): Promise<void> {
    return this.client.close();
  }
}
