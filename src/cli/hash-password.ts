import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Command } from "commander";

/** The first line of standard input. With no output stream, a terminal shows nothing of it. */
async function readPassword(): Promise<string | undefined> {
  const { stdin, stderr } = process;
  const lines = createInterface({ input: stdin, terminal: stdin.isTTY });
  if (stdin.isTTY) stderr.write("Password: ");
  const [password] = await Promise.race([once(lines, "line"), once(lines, "close")]);
  lines.close();
  if (stdin.isTTY) stderr.write("\n");
  return password;
}

export function registerHashPassword(program: Command): void {
  program
    .command("hash-password")
    .description("Read a password from standard input, and print its hash for the users file")
    .action(async () => {
      const password = await readPassword();
      if (!password) throw new Error("No password was given");
      console.log(await (await import("../server/access/passwords.ts")).hashPassword(password));
    });
}
