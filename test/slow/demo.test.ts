import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";

it("counts every generated view, ends by itself and leaves no data", async () => {
  const TMPDIR = mkdtempSync(join(tmpdir(), "freshet-demo-"));
  onTestFinished(() => rmSync(TMPDIR, { recursive: true }));
  const { stdout } = await promisify(execFile)("node_modules/.bin/jiti", ["scripts/demo.ts"], {
    env: { ...process.env, TMPDIR },
  });
  const totals = [...stdout.split("ORDER BY")[1].matchAll(/\| +(\d+)$/gm)].map(([, views]) => Number(views));
  expect(stdout).toMatch(/Europe +\|[ \d|]+█+\n[\s\S]*10,000 page views written/);
  expect(totals.reduce((sum, views) => sum + views)).toBe(10_000);
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("freshet"))).toEqual([]);
});
