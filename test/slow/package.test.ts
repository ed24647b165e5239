import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { CHECKOUT, installPackage, type Project } from "../support/package.ts";
import { startServer } from "../support/server.ts";

const PRINTED = "fan: too hot, repeated 0 times\nfan: too hot, repeated 2 times\n3 votes, 2.5 stars apart\n";

/** Each is valid, except at the line after a comment that says otherwise. */
const MISUSES = `
import { BIGINT, INTEGER, STRING, stream, structOf, type Sql } from "freshet";
const orders = stream("O", { key: { ID: STRING }, value: { N: INTEGER, AT: structOf({ X: BIGINT }) } });
orders.filter(({ AT }, { ID }) => AT?.X === 1n && ID === "a");
// @ts-expect-error
orders.filter(({ MISSING }) => MISSING);
// @ts-expect-error
orders.map({ M: STRING }, ({ N }) => ({ M: N }));
// @ts-expect-error
orders.selectKey("N").filter(({ N }) => N === 1);
// @ts-expect-error
orders.join(orders);
// @ts-expect-error
orders.process({ output: { M: INTEGER }, onRecord: (_, { stores }) => stores.missing });
// @ts-expect-error
const forged: Sql = { text: "" };`;

let project: Project;

beforeAll(async () => {
  project = await installPackage();
  for (const page of ["library", "extensions"]) {
    const samples = readFileSync(join(CHECKOUT, `docs/${page}.md`), "utf8").matchAll(/^```ts\n(.*?)^```/gms);
    for (const [index, [, code]] of [...samples].entries())
      writeFileSync(join(project.directory, `${page}-${index}.ts`), code);
  }
  writeFileSync(join(project.directory, "misuses.ts"), MISUSES);
  await project.run(join(CHECKOUT, "node_modules/.bin/tsc"));
});

afterAll(() => project?.remove());

test("the embedded example runs on worker threads, and its process ends by itself", async () => {
  expect(await project.run("node", "dist/main.js")).toBe(PRINTED);
});

test("the installed server serves the console, the same example, and the catalog's types", async () => {
  const properties = { "ksql.extension.dir": join(project.directory, "extensions"), "num.stream.threads": "1" };
  const server = await startServer({ main: project.bin, properties });
  onTestFinished(() => server.stop());
  const page = await fetch(`${server.url}/console`);
  const script = /<script[^>]* src="([^"]+)"/.exec(await page.text())?.[1] ?? "";
  expect((await fetch(new URL(script, page.url))).headers.get("content-type")).toContain("javascript");

  expect(await project.run("node", "dist/main.js", server.url)).toBe(PRINTED);
  const types = readFileSync(join(project.directory, "catalog.ts"), "utf8");
  expect(await project.run(project.bin, "types", "--server", server.url)).toBe(types);
  expect(await project.run(project.bin, "types", "--script", "schema.sql", "--extension-dir", "extensions")).toBe(
    types,
  );
});

test("a user's tests pass, in SQL and with the driver", async () => {
  expect(await project.run(project.bin, "test", "--extension-dir", "extensions", "functions.sql")).toContain(
    "1 passed",
  );
  const files = ["dist/pipelines.test.js", "dist/library-3.js"];
  expect(await project.run("node", "--test", "--test-reporter=tap", ...files)).toContain("# pass 2");
});

test("the docs' first sample prints what it says, even when it is given to node as text", async () => {
  const code = readFileSync(join(project.directory, "dist/library-0.js"), "utf8");
  expect(await project.run("node", "--input-type=module", "--eval", code)).toBe("[ { TOTAL: '10.00' } ]\n");
});
