import type { Command } from "commander";
import { namedValues, withShellFlags } from "./options.ts";

export function registerRun(program: Command): void {
  const command = program
    .command("run")
    .description("Run a script with no server")
    .argument("<FILE.sql>", "the script; - is standard input")
    .option("--data-dir <DIR>", "keep the data here (default: throw it away)")
    .option("--bootstrap-servers <LIST>", "Kafka brokers; without any, the log is embedded")
    .option("--property <NAME=VALUE>", "a server setting; may be repeated", namedValues);
  withShellFlags(command).action(async (file, flags) =>
    (await import("./shell/in-process.ts")).runInProcess(file, flags),
  );
}
