import type { Command } from "commander";
import type { SourceInfo } from "../client/entities.ts";
import type { Reply } from "../library/interface.ts";
import type { ConnectionFlags } from "./connect.ts";
import { SERVER_FLAG, withConnectionFlags } from "./options.ts";

type Flags = ConnectionFlags & Readonly<{ server?: string; script?: string; extensionDir?: string }>;

const DESCRIBE_ALL = "DESCRIBE STREAMS; DESCRIBE TABLES;";

async function ofServer(flags: Flags): Promise<Reply[]> {
  const client = await (await import("./connect.ts")).connect(flags.server, flags);
  return client.execute(DESCRIBE_ALL).finally(() => client.close());
}

/** Statements that declare no columns, and would read rows or reach other systems. */
const LEFT_OUT = /^(?:query|print|assert\w+|(?:create|drop|describe)Connector)$/;

async function declarationsIn(script: string): Promise<string> {
  const { onlyStatements, readStatements } = await import("../sql/script.ts");
  return onlyStatements(script, readStatements(script), ({ statement }) => !LEFT_OUT.test(statement?.kind ?? ""));
}

async function ofScript(path: string, extensionDir: string | undefined): Promise<Reply[]> {
  const [{ readFile }, { TestDriver }] = await Promise.all([
    import("node:fs/promises"),
    import("../testing/driver.ts"),
  ]);
  const driver = await TestDriver.open({ extensionDir });
  try {
    await driver.execute(await declarationsIn(await readFile(path, "utf8")));
    return await driver.execute(DESCRIBE_ALL);
  } finally {
    await driver.close();
  }
}

export function registerTypes(program: Command): void {
  const command = program
    .command("types")
    .description("Print TypeScript types for the rows of every stream and table")
    .option(...SERVER_FLAG)
    .option("--script <FILE.sql>", "describe what this script creates, with no server")
    .option("--extension-dir <DIR>", "the functions, formats and pipelines that the script uses");
  withConnectionFlags(command).action(async (flags: Flags) => {
    const { catalogTypes } = await import("../library/catalog-types.ts");
    const replies = await (flags.script ? ofScript(flags.script, flags.extensionDir) : ofServer(flags));
    process.stdout.write(catalogTypes(replies.flatMap((reply) => reply.sourceDescriptions as SourceInfo[])));
  });
}
