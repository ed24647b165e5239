import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ValueError } from "../types/value.ts";
import { jsonCases } from "./json-case.ts";
import { sqlCases } from "./sql-case.ts";
import { fail, Mismatch, Refusal, type RunOptions, type TestCase } from "./test-case.ts";

/** `message` is the first mismatch, or the text of an expected refusal. */
export type CaseResult = Readonly<{ file: string; name: string; passed: boolean; message: string }>;

/** A folder may also hold the scripts that its tests run, so there a `.sql` file counts only if it has a `--@test`. */
export function testFiles(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { recursive: true, encoding: "utf8" })
    .sort()
    .map((name) => join(path, name))
    .filter(
      (file) => file.endsWith(".json") || (file.endsWith(".sql") && readFileSync(file, "utf8").includes("--@test")),
    );
}

function casesIn(file: string): TestCase[] {
  try {
    const text = readFileSync(file, "utf8");
    const cases = file.endsWith(".sql") ? sqlCases(text, file) : jsonCases(text);
    return cases.length > 0 ? cases : fail("The file has no line that starts with --@test:");
  } catch (error) {
    return [{ name: "(the file)", run: () => Promise.reject(error) }];
  }
}

function messageOf(error: unknown): string {
  if (error instanceof Refusal) return `A statement was refused: ${error.message}`;
  if (error instanceof Mismatch || error instanceof ValueError) return error.message;
  return `The case could not be run: ${error instanceof Error ? error.stack : error}`;
}

export async function* runTestFile(file: string, options: RunOptions): AsyncGenerator<CaseResult> {
  for (const { name, run } of casesIn(file)) {
    yield await run(options).then(
      (message) => ({ file, name, passed: true, message }),
      (error) => ({ file, name, passed: false, message: messageOf(error) }),
    );
  }
}
