import type { Command } from "commander";
import { namedValues, SERVER_FLAG, withConnectionFlags } from "./options.ts";

export function registerDeploy(program: Command): void {
  const apply = program
    .command("apply")
    .description("Make a server match a folder of .sql files")
    .argument("<DIR>")
    .option(...SERVER_FLAG)
    .option("--dry-run", "only print what would change; the exit status is 2 if anything would")
    .option("--prune", "also drop what the folder does not define; topics stay")
    .option("-d, --define <NAME=VALUE>", "define a variable; may be repeated", namedValues);
  withConnectionFlags(apply).action(async (directory, flags) =>
    (await import("./deploy/apply.ts")).runApply(directory, flags),
  );
  const dump = program
    .command("dump")
    .description("Write the catalog of a Freshet or ksqlDB server as a folder of .sql files")
    .argument("<DIR>")
    .option(...SERVER_FLAG)
    .option("--force", "write into a folder that already has .sql files");
  withConnectionFlags(dump).action(async (directory, flags) =>
    (await import("./deploy/dump.ts")).runDump(directory, flags),
  );
}
