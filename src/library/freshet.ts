import { type PlainRow, toPlainRow } from "../extensions/plain-values.ts";
import { parseStatement } from "../sql/parser.ts";
import { SqlError } from "../sql/sql-error.ts";
import type { Backend, Rows, Settings } from "./backend.ts";
import { BAD_REQUEST, FreshetError } from "./error.ts";
import { rowsToInsert } from "./insert-rows.ts";
import type { Change, ConnectOptions, OpenOptions, QueryOptions, Reply, Subscription } from "./interface.ts";
import { Sql } from "./sql.ts";

function requestOf(statement: string | Sql, { properties = {}, waitForWrites }: QueryOptions): [string, Settings] {
  const settings = new Map(Object.entries(properties));
  if (waitForWrites !== undefined) settings.set("freshet.query.wait.for.writes", String(waitForWrites));
  if (typeof statement === "string") return [statement, settings];
  if (!(statement instanceof Sql)) throw new TypeError("A statement is a string or a sql template");
  // What looks like a variable in a value is text.
  if (statement.text.includes("${")) settings.set("ksql.variable.substitution.enable", "false");
  return [statement.text, settings];
}

/** What is wrong with the text is left for the engine to say. */
function isEndless(text: string): boolean {
  try {
    const statement = parseStatement(text);
    return statement.kind === "query" && statement.query.emit !== undefined && statement.query.limit === undefined;
  } catch (error) {
    if (error instanceof SqlError) return false;
    throw error;
  }
}

/** An engine in this process, or a server, behind one interface. Every refusal is a `FreshetError`. */
export class Freshet {
  private readonly queries = new Set<() => Promise<void>>();
  private readonly calls = new Set<Promise<unknown>>();
  private readonly closing = new AbortController();
  private closed: Promise<void> | undefined;

  protected constructor(private readonly backend: Backend) {}

  /** Runs the engine in this process, and starts the persistent queries that it had. */
  static async open(options: OpenOptions = {}): Promise<Freshet> {
    const { Embedded } = await import("./embedded.ts");
    return new Freshet(await Embedded.open(options));
  }

  static async connect(url: string, options: ConnectOptions = {}): Promise<Freshet> {
    const { Remote } = await import("./remote.ts");
    const remote = new Remote(url, options);
    const freshet = new Freshet(remote);
    try {
      await freshet.attempt(() => remote.check());
      return freshet;
    } catch (error) {
      await freshet.close();
      throw error;
    }
  }

  /** Runs statements other than SELECT and PRINT. All are checked before one runs. SET and DEFINE last for the call. */
  execute(script: string | Sql, options: Pick<QueryOptions, "properties"> = {}): Promise<Reply[]> {
    return this.attempt(() => this.backend.execute(...requestOf(script, options)));
  }

  /** All the rows of a pull query, or of a push query with a LIMIT. */
  async query<Row = PlainRow>(query: string | Sql, options: QueryOptions = {}): Promise<Row[]> {
    if (isEndless(requestOf(query, options)[0]))
      throw new FreshetError("This push query never ends. Read it with subscribe(), or add a LIMIT.", BAD_REQUEST);
    const rows: Row[] = [];
    for await (const { row, isDeletion } of await this.subscribe<Row>(query, options)) if (!isDeletion) rows.push(row);
    // Closing ends a query quietly, and part of a result must not pass for all of it.
    this.closing.signal.throwIfAborted();
    return rows;
  }

  /** Starts any SELECT, and resolves once its start is fixed: it then sees every later insert. */
  subscribe<Row = PlainRow>(query: string | Sql, options: QueryOptions = {}): Promise<Subscription<Row>> {
    const { signal } = options;
    return this.attempt(async () => {
      signal?.throwIfAborted();
      try {
        return this.follow(await this.backend.query(...requestOf(query, options), signal), signal);
      } catch (error) {
        throw signal?.aborted ? signal.reason : error;
      }
    });
  }

  /** Resolves once the rows are stored in the stream or table of exactly this name. `ROWTIME` sets a row's time. */
  insert(name: string, rows: Iterable<object>): Promise<void> {
    return this.attempt(async () => {
      const target = await this.backend.target(name);
      const converted = rowsToInsert(rows, target.columns);
      if (converted.length > 0) await target.write(converted);
    });
  }

  /** Lets the calls under way finish, ends all subscriptions, and leaves nothing running. */
  close(): Promise<void> {
    this.closing.abort(new FreshetError("This Freshet is closed"));
    this.closed ??= Promise.allSettled(this.calls)
      .then(() => Promise.allSettled([...this.queries].map((close) => close())))
      .then(() => this.backend.close());
    return this.closed;
  }

  private async attempt<Result>(work: () => Promise<Result>): Promise<Result> {
    this.closing.signal.throwIfAborted();
    const call = work();
    this.calls.add(call);
    try {
      return await call;
    } catch (error) {
      throw this.backend.translate(error);
    } finally {
      this.calls.delete(call);
    }
  }

  private follow<Row>(rows: Rows, signal: AbortSignal | undefined): Subscription<Row> {
    const { backend, queries } = this;
    let closed: Promise<void> | undefined;
    const close = (): Promise<void> => {
      signal?.removeEventListener("abort", abort);
      closed ??= rows.close().finally(() => queries.delete(close));
      return closed;
    };
    const abort = (): void => void close().catch(() => {});
    async function* changes(): AsyncGenerator<Change<Row>> {
      try {
        for await (const batch of closed ? [] : rows.batches) {
          for (const { values, isTombstone } of batch) {
            if (closed) break;
            yield { row: toPlainRow(values, rows.columns) as Row, isDeletion: isTombstone };
          }
          if (closed) break;
        }
      } catch (error) {
        if (!closed) throw backend.translate(error);
      } finally {
        await close();
      }
      signal?.throwIfAborted();
    }
    queries.add(close);
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    const iterator = changes();
    return { close, [Symbol.asyncIterator]: () => iterator };
  }
}
