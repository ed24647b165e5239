import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { TestDriver } from "freshet/testing";
import type { Catalog } from "./catalog.ts";

test("an alarm is muted for a minute", async (t) => {
  const driver = await TestDriver.open({ extensionDir: "extensions" });
  t.after(() => driver.close());
  await driver.execute(readFileSync("schema.sql", "utf8"));
  const repeats = async () => (await driver.read<Catalog["NOTICES"]>("NOTICES")).map(({ row }) => row.REPEATS);

  const alarm = { DEVICE: "fan", MESSAGE: "too hot" };
  await driver.insert("ALARMS", [alarm, alarm, alarm]);
  assert.deepEqual(await repeats(), [0]);

  await driver.advanceWallClock(60_000);
  assert.deepEqual(await repeats(), [2]);
});
