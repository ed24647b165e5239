import { interruptibly } from "../interruption.ts";
import { outputFormat, Screen } from "../output/screen.ts";
import { EngineBackend } from "./engine-backend.ts";
import { readScript } from "./script.ts";
import { Shell, type ShellOptions } from "./shell.ts";

type Flags = ShellOptions &
  Readonly<{ output: string; dataDir?: string; bootstrapServers?: string; property?: [string, string][] }>;

/** `freshet run`. */
export async function runInProcess(file: string, flags: Flags): Promise<void> {
  const { dataDir, bootstrapServers, property = [] } = flags;
  const screen = new Screen(outputFormat(flags.output));
  const script = await readScript(file, flags.encoding);
  const properties = {
    ...Object.fromEntries(property),
    ...(bootstrapServers && { "bootstrap.servers": bootstrapServers }),
  };
  await interruptibly(async (signal) => {
    const backend = await EngineBackend.open(properties, dataDir, (message) => screen.warn(message));
    try {
      await new Shell(backend, await backend.info(), screen, flags).run(script, signal);
      if (dataDir || properties["bootstrap.servers"]) await backend.settle(signal);
    } finally {
      await backend.close();
    }
  });
}
