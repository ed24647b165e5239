/** Kafka Connect's REST API. */
import { setTimeout as sleep } from "node:timers/promises";
import { ConnectorError, causeOf } from "./errors.ts";
import { type HttpEndpoint, type JsonReply, requestJson } from "./http-endpoint.ts";

type Settings = Readonly<Record<string, string>>;

export type WorkerState = Readonly<{ state: string; worker_id: string; trace?: string }>;

export type ConnectorStatus = Readonly<{
  name: string;
  connector: WorkerState;
  tasks: readonly (WorkerState & Readonly<{ id: number }>)[];
  type: string;
}>;

export type ConnectorInfo = Readonly<{
  name: string;
  config: Settings;
  tasks: readonly Readonly<{ connector: string; task: number }>[];
  type: string;
}>;

export type PluginInfo = Readonly<{ class: string; type: string; version: string }>;

type Validation = Readonly<{ name: string; configs: { value: { name: string; errors: string[] } | null }[] }>;

/** Connect refused a request, or could not be reached. `status` is HTTP's. */
export class ConnectError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Connect answers so while its workers rebalance, which every new connector makes them do. */
const REBALANCING = /rebalanc|momentarily|stale config/i;
const RETRY_MS = 250;

const pathOf = (name: string, rest = ""): string => `/connectors/${encodeURIComponent(name)}${rest}`;

export class ConnectClient {
  constructor(
    private readonly endpoint: HttpEndpoint,
    private readonly timeoutMs: number,
    private readonly signal: AbortSignal,
  ) {}

  plugins(): Promise<PluginInfo[]> {
    return this.request("GET", "/connector-plugins");
  }

  async connectors(): Promise<{ info: ConnectorInfo; status?: ConnectorStatus }[]> {
    const names = await this.request<string[]>("GET", "/connectors");
    const found = await Promise.all(names.map((name) => Promise.all([this.info(name), this.status(name)])));
    return found.flatMap(([info, status]) => (info ? [{ info, status }] : []));
  }

  info(name: string): Promise<ConnectorInfo | undefined> {
    return this.find(pathOf(name));
  }

  /** A connector has none until a worker has started it. */
  status(name: string): Promise<ConnectorStatus | undefined> {
    return this.find(pathOf(name, "/status"));
  }

  /** Empty where the workers do not track topics. */
  async topics(name: string): Promise<string[]> {
    const byName = await this.request<Record<string, { topics: string[] }>>("GET", pathOf(name, "/topics")).catch(
      () => ({}),
    );
    return Object.values(byName).flatMap(({ topics }) => topics);
  }

  /** Gives the class's full name. Throws `ConnectorError` for the first setting that the connector refuses. */
  async validate(settings: Settings): Promise<string> {
    const className = settings["connector.class"];
    if (!className) throw new ConnectorError("The setting connector.class is missing");
    const path = `/connector-plugins/${encodeURIComponent(className)}/config/validate`;
    const { name, configs } = await this.request<Validation>("PUT", path, settings);
    const fault = configs.find(({ value }) => value?.errors.length)?.value;
    if (fault) throw new ConnectorError(`Kafka Connect refuses ${fault.name}: ${fault.errors.join("; ")}`, fault.name);
    return name;
  }

  create(name: string, config: Settings): Promise<ConnectorInfo> {
    return this.request("POST", "/connectors", { name, config });
  }

  replace(name: string, config: Settings): Promise<ConnectorInfo> {
    return this.request("PUT", pathOf(name, "/config"), config);
  }

  drop(name: string): Promise<void> {
    return this.request("DELETE", pathOf(name));
  }

  private find<Body>(path: string): Promise<Body | undefined> {
    return this.request<Body>("GET", path).catch((error) => {
      if (error.status !== 404) throw error;
      return undefined;
    });
  }

  private async request<Body>(method: string, path: string, sent?: object): Promise<Body> {
    const { endpoint, timeoutMs, signal } = this;
    const request = { method, path, body: sent && JSON.stringify(sent), timeoutMs, signal };
    const where = `Kafka Connect at ${endpoint.url.origin}`;
    for (const deadline = Date.now() + timeoutMs; ; await sleep(RETRY_MS)) {
      const { status, body } = (await requestJson(endpoint, request).catch((error) => {
        throw new ConnectError(500, `Cannot reach ${where}: ${causeOf(error)}`);
      })) as JsonReply<Body & { message?: string }>;
      if (status === 204 || (status < 300 && body)) return body as Body;
      if (REBALANCING.test(body?.message ?? "") && Date.now() < deadline) continue;
      // Passed on, these would tell our own client that its login is wrong.
      const isAboutRequest = status >= 400 && status !== 401 && status !== 403;
      throw new ConnectError(
        isAboutRequest ? status : 500,
        `${where} answered with status ${status}. ${body?.message ?? ""}`.trim(),
      );
    }
  }
}
