import { type Command, Option } from "commander";
import { SERVER_FLAG, withConnectionFlags, withShellFlags } from "./options.ts";

export function registerSql(program: Command): void {
  const command = program
    .command("sql")
    .description("Run statements on a server, from a flag, a file, standard input or a prompt")
    .argument("[URL]", "the same as --server")
    .option(...SERVER_FLAG)
    .addOption(new Option("-e, --execute <SQL>", "run these statements").conflicts("file"))
    .option("-f, --file <FILE>", "run this file's statements; - is standard input");
  withConnectionFlags(withShellFlags(command)).action(async (url, flags) => {
    if (url !== undefined && flags.server !== undefined) command.error("Give either a URL or --server");
    await (await import("./shell/on-server.ts")).runOnServer(url ?? flags.server, flags);
  });
}
