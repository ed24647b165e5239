import {
  ConnectClient,
  ConnectError,
  type ConnectorInfo,
  type ConnectorStatus,
  type PluginInfo,
  type WorkerState,
} from "../../connectors/connect-client.ts";
import { ConnectorError } from "../../connectors/errors.ts";
import { httpEndpoint } from "../../connectors/http-endpoint.ts";
import { withoutSecrets } from "../../connectors/secrets.ts";
import { readPropertiesFile } from "../properties-file.ts";
import type { Settings } from "../settings.ts";
import type { World } from "../statements/world.ts";
import { type Backend, type ConnectorState, type Definition, unassigned } from "./backend.ts";

function clientFor(settings: Settings, signal: AbortSignal): ConnectClient {
  const file = settings.text("ksql.connect.basic.auth.credentials.file");
  const usesFile = file && settings.word("ksql.connect.basic.auth.credentials.source") === "file";
  const login = usesFile ? readPropertiesFile(file) : undefined;
  const url = settings.text("ksql.connect.url") ?? "";
  const endpoint = httpEndpoint(url, "ksql.connect.url", login?.get("username"), login?.get("password"));
  return new ConnectClient(endpoint, settings.number("ksql.connect.request.timeout.ms"), signal);
}

/** Connectors of the Kafka Connect cluster at `ksql.connect.url`, which alone keeps them. */
export class LinkedBackend implements Backend {
  private readonly client: ConnectClient;

  constructor(
    private readonly world: World,
    signal: AbortSignal,
  ) {
    this.client = clientFor(world.settings, signal);
  }

  async exists(name: string): Promise<boolean> {
    // In a path these would name the folder itself, or the one above.
    if (name === "." || name === "..") throw new ConnectorError(`A connector cannot be named ${name}`);
    return this.world.rehearsal?.connectors.get(name) ?? (await this.client.info(name)) !== undefined;
  }

  async create({ name, type, config }: Definition, replaces: boolean): ReturnType<Backend["create"]> {
    const { client, world } = this;
    try {
      if (!world.rehearsal)
        return { info: await (replaces ? client.replace(name, config) : client.create(name, config)) };
      const className = await client.validate(config);
      const actual = (await client.plugins()).find((plugin) => plugin.class === className)?.type.toUpperCase();
      if (actual && actual !== type)
        throw new ConnectorError(
          `${className} is a ${actual.toLowerCase()}`,
          "connector.class",
          `Write CREATE ${actual} CONNECTOR.`,
        );
      world.rehearsal.connectors.set(name, true);
      return {};
    } catch (error) {
      if (error instanceof Error) error.message = withoutSecrets(error.message, Object.entries(config));
      throw error;
    }
  }

  async drop(name: string): Promise<undefined> {
    if (this.world.rehearsal) this.world.rehearsal.connectors.set(name, false);
    else await this.client.drop(name);
  }

  async list(): Promise<ConnectorState[]> {
    return (await this.client.connectors()).map(({ info, status }) => stateOf(info, status));
  }

  async describe(name: string): ReturnType<Backend["describe"]> {
    const { client } = this;
    const [info, status, topics] = await Promise.all([client.info(name), client.status(name), client.topics(name)]);
    if (!info) throw new ConnectError(404, `Connector ${name} does not exist`);
    return { ...stateOf(info, status), config: info.config, topics };
  }

  plugins(): Promise<PluginInfo[]> {
    return this.client.plugins();
  }
}

/** A trace may repeat the connector's settings. */
function stateOf({ name, type, config }: ConnectorInfo, known: ConnectorStatus | undefined): ConnectorState {
  const status = known ?? unassigned(name, type);
  const masked = <State extends WorkerState>(state: State): State => ({
    ...state,
    trace: state.trace && withoutSecrets(state.trace, Object.entries(config)),
  });
  return {
    className: config["connector.class"],
    status: { ...status, connector: masked(status.connector), tasks: status.tasks.map(masked) },
  };
}
