import type { Command } from "commander";

type Options = Readonly<{ rest?: boolean; json?: boolean; extensionDir?: string }>;

async function runTests(paths: readonly string[], { rest = false, json, extensionDir }: Options): Promise<void> {
  const { runTestFile, testFiles } = await import("../testing/run-tests.ts");
  const files = paths.flatMap(testFiles);
  if (files.length === 0) throw new Error(`There are no .json or .sql test files in ${paths.join(", ")}`);
  const properties = extensionDir ? { "ksql.extension.dir": extensionDir } : undefined;
  const counts = { passed: 0, failed: 0 };
  for (const file of files) {
    for await (const result of runTestFile(file, { isRest: rest, properties })) {
      counts[result.passed ? "passed" : "failed"]++;
      if (json) console.log(JSON.stringify(result));
      else if (!result.passed) console.log(`FAIL ${file}: ${result.name}\n${result.message.replace(/^/gm, "  ")}\n`);
    }
  }
  if (!json) console.log(`${counts.passed} passed, ${counts.failed} failed`);
  if (counts.failed > 0) process.exitCode = 1;
}

export function registerTest(program: Command): void {
  program
    .command("test")
    .description("Test SQL against expected records, with no server or Kafka")
    .argument("<path...>", ".json or .sql test files, or folders of them")
    .option("--rest", "send statements over HTTP, and spread records over partitions")
    .option("--json", "print one line of JSON per case")
    .option("--extension-dir <DIR>", "load the functions, formats and pipelines in this folder")
    .action(runTests);
}
