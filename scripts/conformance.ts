/** Runs ksqlDB's cases, which are kept outside the project, and fails if fewer pass than the recorded counts. */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { CaseResult } from "../src/testing/run-tests.ts";

const CASES = "../shared/conformance";

function check(folder: string, least: number): void {
  const flags = folder.endsWith("rest") ? ["--json", "--rest"] : ["--json"];
  const { stdout } = spawnSync(process.execPath, ["dist/cli/main.js", "test", ...flags, join(CASES, folder)], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: 2 ** 28,
  });
  const results: CaseResult[] = stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  const failed = results.filter(({ passed }) => !passed);
  const count = results.length - failed.length;
  console.log(`${folder}: ${count} of ${results.length} pass; ${least} must`);
  for (const { file, name, message } of failed) console.log(`  ${file}: ${name}: ${message.split("\n")[0]}`);
  if (count < least) process.exitCode = 1;
}

if (existsSync(CASES)) {
  const counts: Record<string, number> = JSON.parse(readFileSync("scripts/conformance-counts.json", "utf8"));
  for (const [folder, least] of Object.entries(counts)) check(folder, least);
} else console.log(`The folder ${CASES} is absent, so no conformance cases were run.`);
