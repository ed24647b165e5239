import type { Config } from "../config.ts";
import { ConnectorError, causeOf } from "../errors.ts";
import { type HttpEndpoint, httpEndpoint, type JsonReply, requestJson } from "../http-endpoint.ts";

export type Failure = Readonly<{ type?: string; reason?: string; caused_by?: Failure }>;

/** Nothing answered, or what did is overloaded or starting. The same request may succeed later. */
export class Unavailable extends ConnectorError {}

export function isTransient(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

export function failureText(status: number, failure: Failure | undefined): string {
  return failure?.type ? `${failure.type}: ${failure.reason}` : `status ${status}`;
}

/** The nodes of an Elasticsearch or OpenSearch cluster: the one that answered last first, and then each of the others. */
export class Cluster {
  private readonly nodes: HttpEndpoint[];
  private readonly timeoutMs: number;

  constructor(config: Config) {
    const urls = config.required("connection.url").split(",");
    const [user, password] = [config.optional("connection.username"), config.optional("connection.password")];
    this.nodes = urls.map((url) => httpEndpoint(url, "connection.url", user, password));
    this.timeoutMs = config.integer("read.timeout.ms", 30_000, 1);
    config.ignore("connection.timeout.ms", "connection.compression");
  }

  async request<Body>(
    method: string,
    path: string,
    signal: AbortSignal,
    body?: string,
  ): Promise<JsonReply<Body & { error?: Failure }>> {
    const contentType = path === "/_bulk" ? "application/x-ndjson" : undefined;
    const request = { method, path, body, contentType, timeoutMs: this.timeoutMs, signal };
    const problems: string[] = [];
    for (const node of [...this.nodes]) {
      const reply = await requestJson<Body & { error?: Failure }>(node, request).catch(causeOf);
      if (typeof reply !== "string" && reply.status === 401)
        throw new ConnectorError(`${node.url.origin} refuses the login`, "connection.username");
      if (typeof reply !== "string" && !isTransient(reply.status)) return reply;
      problems.push(
        `${node.url.origin}: ${typeof reply === "string" ? reply : failureText(reply.status, reply.body?.error)}`,
      );
      this.nodes.push(...this.nodes.splice(0, 1));
    }
    throw new Unavailable(`Cannot reach Elasticsearch at ${problems.join("; ")}`, "connection.url");
  }
}
