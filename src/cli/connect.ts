import { readFileSync } from "node:fs";
import { Client } from "../client/client.ts";
import { type ClientOptions, DEFAULT_SERVER } from "../client/transport.ts";

/** As `withConnectionFlags` declares them. */
export type ConnectionFlags = Readonly<{
  user?: string;
  password?: string;
  token?: string;
  ca?: string;
  configFile?: string;
  confluentApiKey?: string;
  confluentApiSecret?: string;
}>;

async function tlsSettings(configFile: string): Promise<ClientOptions["tls"]> {
  const { readPropertiesFile } = await import("../engine/properties-file.ts");
  const { secureContextOptions } = await import("../log/kafka/security.ts");
  return secureContextOptions(Object.fromEntries(readPropertiesFile(configFile)));
}

export async function connect(url: string | undefined, flags: ConnectionFlags): Promise<Client> {
  const { confluentApiKey: user = flags.user, confluentApiSecret: password = flags.password, token } = flags;
  const tls = {
    ...(flags.configFile && (await tlsSettings(flags.configFile))),
    ...(flags.ca && { ca: readFileSync(flags.ca) }),
  };
  return new Client(url ?? (process.env.FRESHET_SERVER || DEFAULT_SERVER), { user, password, token, tls });
}
