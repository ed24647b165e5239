import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { History } from "../../src/cli/prompt/history.ts";

let path: string;
beforeEach(() => {
  path = join(mkdtempSync(join(tmpdir(), "freshet-history-")), "history");
});
afterEach(() => rmSync(join(path, ".."), { recursive: true }));

it("keeps whole statements, for their owner alone", () => {
  const inputs = ["SELECT *\nFROM s;", "CREATE SOURCE TABLE t (k INT PRIMARY KEY);", "DESCRIBE CONNECTOR c;"];
  const history = new History(path, vi.fn());
  for (const input of inputs) history.add(input);
  expect(new History(path, vi.fn()).entries).toEqual(inputs);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

it.each([
  "CREATE SOURCE CONNECTOR c WITH ('x'='hunter2');",
  "create or replace sink conector c with (x='hunter2');",
  "CRATE SINK CONNECTOR c WITH ('x'='hunter2');",
  "DEFINE pw = 'hunter2';",
  "SET 'ssl.key.password' = 'hunter2';",
  "server https://ann:hunter2@example.test",
  " SELECT 'hunter2';",
])("recalls %j without saving it", (input) => {
  const history = new History(path, vi.fn());
  history.add(input);
  expect(history.entries).toEqual([input.trim()]);
  expect(readFileSync(path, "utf8")).not.toContain("hunter2");
});

it("leaves a file that is not its own untouched", () => {
  writeFileSync(path, "notes\n");
  const warn = vi.fn();
  new History(path, warn).add("SHOW TABLES;");
  expect(readFileSync(path, "utf8")).toBe("notes\n");
  expect(warn).toHaveBeenCalledOnce();
});
