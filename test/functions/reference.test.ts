import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("docs/functions.md is what the declarations give", () => {
  const { status, stderr } = spawnSync("npm", ["run", "--silent", "docs", "--", "--check"], { encoding: "utf8" });
  expect(status, stderr).toBe(0);
});
