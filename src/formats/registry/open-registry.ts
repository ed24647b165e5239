import type { Log } from "../../log/log.ts";
import type { RegistrySettings, SchemaRegistry } from "./schema-registry.ts";

/** Each thread opens its own. Opening reads nothing, so it succeeds while a registry is down. */
export async function openRegistry(settings: RegistrySettings, log: Log): Promise<SchemaRegistry | undefined> {
  switch (settings.kind) {
    case "remote":
      return new (await import("./remote-registry.ts")).RemoteRegistry(settings.url, settings.properties);
    case "built-in":
      return new (await import("./built-in-registry.ts")).BuiltInRegistry(log, settings.topic);
    case "none":
      return undefined;
  }
}
