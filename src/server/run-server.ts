import { Engine } from "../engine/engine.ts";
import { serve } from "./serve.ts";

export type ServerFlags = Readonly<{
  listen?: string;
  dataDir?: string;
  bootstrapServers?: string;
  queriesFile?: string;
}>;

export async function runServer(file: string | undefined, flags: ServerFlags): Promise<void> {
  if (file) throw new Error("Properties files are not read yet");
  const properties = flags.bootstrapServers ? { "bootstrap.servers": flags.bootstrapServers } : undefined;
  const engine = await Engine.open({ dataDirectory: flags.dataDir ?? ".freshet", properties });
  const [host, port] = (flags.listen ?? "127.0.0.1:8088").split(":");
  const server = await serve(engine, { host, port: Number(port) });
  console.log(`Freshet is listening on ${server.url}`);
  await new Promise((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));
  await server.close();
  await engine.close();
}
