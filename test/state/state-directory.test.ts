import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openStateDirectory } from "../../src/state/state-directory.ts";

function openWithFile() {
  const parent = mkdtempSync(join(tmpdir(), "freshet-state-"));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  const directory = join(parent, "state");
  const [file, mark] = [join(directory, "queries", "0_0.mdb"), `${directory}.mark`];
  const flush = openStateDirectory(directory);
  mkdirSync(dirname(file));
  writeFileSync(file, "state");
  const reboot = () => writeFileSync(mark, readFileSync(mark, "utf8").replace(/[0-9a-f-]{36}/, "an earlier boot"));
  const isKept = () => {
    openStateDirectory(directory);
    return existsSync(file);
  };
  return { flush, reboot, isKept, mark };
}

test("state is kept through a clean stop and a reboot", async () => {
  const { flush, reboot, isKept } = openWithFile();
  await flush();
  reboot();
  expect(isKept()).toBe(true);
});

test.runIf(process.platform === "linux")("state is kept when only the process has crashed", () => {
  expect(openWithFile().isKept()).toBe(true);
});

test("state is deleted when the machine has crashed, even if an earlier stop was clean", async () => {
  const { flush, reboot, isKept } = openWithFile();
  await flush();
  expect(isKept()).toBe(true);
  reboot();
  expect(isKept()).toBe(false);
});

test("state is deleted when its mark never reached the disk", () => {
  const { isKept, mark } = openWithFile();
  rmSync(mark);
  expect(isKept()).toBe(false);
});
