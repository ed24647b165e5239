import type { ConnectorInfo, ConnectorStatus, PluginInfo } from "../../connectors/connect-client.ts";
import type { Command } from "../command-log.ts";
import type { StoredConnector } from "../metastore.ts";

export type Definition = Pick<StoredConnector, "name" | "type" | "config">;

export type ConnectorState = Readonly<{ className: string; status: ConnectorStatus }>;

/**
 * Where connectors run: in this cluster, or in Kafka Connect. Each is made for one statement's world, and in a rehearsal
 * changes nothing. A change that gives a command takes effect only through it.
 */
export interface Backend {
  exists(name: string): Promise<boolean>;
  create(definition: Definition, replaces: boolean): Promise<Readonly<{ info?: ConnectorInfo; command?: Command }>>;
  drop(name: string): Promise<Command | undefined>;
  list(): Promise<ConnectorState[]>;
  describe(
    name: string,
  ): Promise<ConnectorState & Pick<Definition, "config"> & Readonly<{ topics: readonly string[] }>>;
  plugins(): Promise<PluginInfo[]>;
}

/** The status of a connector that no server has taken up yet. */
export function unassigned(name: string, type: string): ConnectorStatus {
  return { name, connector: { state: "UNASSIGNED", worker_id: "" }, tasks: [], type };
}
