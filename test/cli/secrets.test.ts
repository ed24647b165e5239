import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/connectors.ts";

test.each([
  ["'connector.class'='Absent', 'password'='hunter2'", "no class Absent"],
  ["'password' 'hunter2'", "Syntax error"],
])("a failing script shows no password from %s", async (settings, message) => {
  const file = join(scratchDirectory(), "a.sql");
  writeFileSync(file, `CREATE SINK CONNECTOR c WITH (${settings});`);
  const { stdout, stderr } = await runCli(["run", file]);
  expect(stderr).toContain(message);
  expect(stdout + stderr).not.toContain("hunter2");
});
