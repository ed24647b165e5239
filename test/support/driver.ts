import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { TestDriver, type TestDriverOptions } from "../../src/testing/driver.ts";

/** A driver that has run `script`, and closes when the test ends. */
export async function openDriver(script: string, options: TestDriverOptions = {}) {
  const driver = await TestDriver.open(options);
  onTestFinished(() => driver.close());
  await driver.execute(script);
  return driver;
}

/** The rows written since the last call. */
export const newRows = async (driver: TestDriver, name: string) => (await driver.read(name)).map(({ row }) => row);

/** A directory outside any project, which is deleted when the test ends. */
export function directoryOf(files: Record<string, string> = {}) {
  const directory = mkdtempSync(join(tmpdir(), "freshet-files-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  return directory;
}
