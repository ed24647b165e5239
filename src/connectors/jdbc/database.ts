/** A connection to PostgreSQL, from the settings of a JDBC connector. */
import { unescape as unescapeUri } from "node:querystring";
import type { ConnectionOptions } from "node:tls";
import type { Client, ClientConfig, QueryArrayResult } from "pg";
import type { Config } from "../config.ts";
import { ConfinedFile } from "../confined-file.ts";
import type { Permissions } from "../connector.ts";
import { ConnectorError, causeOf } from "../errors.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_NAME_BYTES = 63;
const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const URL_PARAMETERS = ["user", "password", "ssl", "sslmode", "sslrootcert", "currentSchema", "ApplicationName"];
/** These tune the Java driver, and change no result. */
const IGNORED_PARAMETERS = [
  "stringtype",
  "reWriteBatchedInserts",
  "tcpKeepAlive",
  "prepareThreshold",
  "connectTimeout",
];

/** Every value comes as PostgreSQL's text for it. */
export type TextRow = (string | null)[];

/** The only way for a name to enter SQL. PostgreSQL would cut a longer one short without a word. */
export function quoted(name: string): string {
  if (name === "" || name.includes("\0") || Buffer.byteLength(name) > MAX_NAME_BYTES)
    throw new ConnectorError(
      `${JSON.stringify(name)} cannot be a name in PostgreSQL, which takes 1 to ${MAX_NAME_BYTES} bytes`,
    );
  return `"${name.replaceAll('"', '""')}"`;
}

export class Connection {
  constructor(
    private readonly client: Client,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", this.close);
  }

  /** The extended protocol runs one statement only, whatever the text holds. */
  query(text: string, values: readonly unknown[] = []): Promise<QueryArrayResult<TextRow>> {
    const query = { text, values: [...values], rowMode: "array" as const, queryMode: "extended" };
    return this.client.query<TextRow>(query);
  }

  async rows(text: string, values?: readonly unknown[]): Promise<TextRow[]> {
    return (await this.query(text, values)).rows;
  }

  readonly close = async (): Promise<void> => {
    this.signal.removeEventListener("abort", this.close);
    const ending = this.client.end();
    // A server that has vanished would never close its end.
    this.client.connection.stream.destroy();
    await ending;
  };
}

export class Database {
  /** Has no login, so it can stand in messages. */
  readonly name: string;
  private readonly options: ClientConfig;
  private readonly sslMode: string;
  private readonly rootCertificate: ConfinedFile | undefined;
  private readonly session: [name: string, value: string][];

  constructor(config: Config, permissions: Permissions) {
    const refuse = (message: string): never => {
      throw new ConnectorError(message, "connection.url");
    };
    const url = URL.parse(
      config
        .required("connection.url")
        .trim()
        .replace(/^jdbc:/, ""),
    );
    if (!url || !/^postgres(ql)?:$/.test(url.protocol) || !/^([\w.-]+|\[.+\])$/.test(url.hostname))
      refuse("connection.url must be jdbc:postgresql://HOST:PORT/DATABASE. Other databases need Kafka Connect");
    const { hostname, port, pathname, searchParams: parameters, username, password: inUrl } = url as URL;
    const unknown = [...parameters.keys()].find((name) => ![...URL_PARAMETERS, ...IGNORED_PARAMETERS].includes(name));
    if (unknown) refuse(`connection.url cannot have the parameter ${unknown}; there are ${URL_PARAMETERS.join(", ")}`);
    const user = config.optional("connection.user") ?? parameters.get("user") ?? unescapeUri(username);
    if (!user) config.required("connection.user");
    const password = config.optional("connection.password") ?? parameters.get("password") ?? unescapeUri(inUrl);
    const wantsSsl = parameters.has("ssl") && parameters.get("ssl") !== "false";
    this.sslMode = parameters.get("sslmode") ?? (wantsSsl ? "verify-full" : "prefer");
    if (!SSL_MODES.includes(this.sslMode)) refuse(`sslmode must be one of ${SSL_MODES.join(", ")}`);
    const [certificate, schema] = [parameters.get("sslrootcert"), parameters.get("currentSchema")];
    this.rootCertificate = certificate ? new ConfinedFile(certificate, "connection.url", permissions) : undefined;
    this.options = {
      host: hostname.replace(/^\[|\]$/g, ""),
      port: Number(port || 5432),
      database: unescapeUri(pathname.slice(1)) || user,
      user,
      // As a function, an empty password does not make the client look for the server's own.
      password: () => password,
      application_name: parameters.get("ApplicationName") ?? "freshet",
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
      types: { getTypeParser: () => String },
    };
    this.name = `${hostname}:${this.options.port}/${this.options.database}`;
    this.session = [
      ["TimeZone", config.optional("db.timezone") ?? "UTC"],
      ["DateStyle", "ISO"],
      ["extra_float_digits", "3"],
    ];
    if (schema) this.session.push(["search_path", schema]);
    config.choice("dialect.name", ["postgresqldatabasedialect"]);
    config.ignore("connection.attempts", "connection.backoff.ms");
  }

  async connect(signal: AbortSignal): Promise<Connection> {
    const ssl = await this.tls();
    try {
      return await this.open(ssl, signal).catch((error) => {
        const isOptional = this.sslMode === "prefer" || this.sslMode === "allow";
        if (!isOptional || !error.message.includes("does not support SSL")) throw error;
        return this.open(false, signal);
      });
    } catch (error) {
      throw new ConnectorError(`Cannot connect to PostgreSQL at ${this.name}: ${causeOf(error)}`, "connection.url");
    }
  }

  private async tls(): Promise<ConnectionOptions | false> {
    const { sslMode } = this;
    if (sslMode === "disable") return false;
    return {
      rejectUnauthorized: sslMode.startsWith("verify"),
      ca: await this.rootCertificate?.readText(),
      ...(sslMode === "verify-ca" && { checkServerIdentity: () => undefined }),
    };
  }

  private async open(ssl: ConnectionOptions | false, signal: AbortSignal): Promise<Connection> {
    const client = new (await import("pg")).Client({ ...this.options, ssl });
    signal.throwIfAborted();
    // A connection that breaks while idle fails its next query.
    client.on("error", () => {});
    const connection = new Connection(client, signal);
    try {
      await client.connect();
      for (const setting of this.session) await connection.query("SELECT set_config($1, $2, false)", setting);
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }
}
