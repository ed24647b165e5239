import { type Command, Option } from "commander";
import { withConnectionFlags, withShellFlags } from "./options.ts";

export function registerSql(program: Command): void {
  const command = program
    .command("sql")
    .description("Run statements on a server, from a flag, a file, standard input or a prompt")
    .argument("[URL]", "the server (default: $FRESHET_SERVER or http://127.0.0.1:8088)")
    .addOption(new Option("-e, --execute <SQL>", "run these statements").conflicts("file"))
    .option("-f, --file <FILE>", "run this file's statements; - is standard input");
  withConnectionFlags(withShellFlags(command)).action(async (url, flags) =>
    (await import("./shell/on-server.ts")).runOnServer(url, flags),
  );
}
