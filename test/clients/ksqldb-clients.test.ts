/** Unmodified clients of ksqlDB, against the built server. */
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { execute } from "../support/http.ts";
import { type RunningServer, startServer } from "../support/server.ts";
import { PYTHON } from "./install.ts";

const run = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args)).stdout;

let server: RunningServer;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

test("npm's ksqldb-client", async () => {
  const KsqldbClient = createRequire(import.meta.url)("ksqldb-client");
  const client = new KsqldbClient({ host: "http://127.0.0.1", port: Number(new URL(server.url).port) });
  await client.connect();
  onTestFinished(() => client.disconnect());
  await client.executeStatement(
    "CREATE STREAM sales (fruit STRING KEY, qty INT) WITH (KAFKA_TOPIC='s', VALUE_FORMAT='JSON');",
  );
  await client.executeStatement("CREATE TABLE totals AS SELECT fruit, SUM(qty) AS total FROM sales GROUP BY fruit;");
  expect(JSON.stringify(await client.listStreams())).toContain('"name":"SALES"');
  expect(JSON.stringify(await client.describeSource("totals"))).toContain('"name":"TOTAL"');

  const pushed: unknown[] = [];
  let queryId: string | undefined;
  const push = client.streamQuery("SELECT * FROM sales EMIT CHANGES;", ({ metadata, rows = [] }) => {
    queryId = metadata.queryId;
    pushed.push(...rows);
  });
  await expect.poll(() => queryId, { timeout: 60_000 }).toBeDefined();
  expect(await client.insertInto("sales", { fruit: "kiwi", qty: 2 })).toMatchObject({ status: 200, error: undefined });
  await execute(server.url, "INSERT INTO sales VALUES ('kiwi', 1);".repeat(500));
  await expect.poll(() => pushed.length, { timeout: 60_000 }).toBe(501);
  expect(pushed[0]).toEqual({ FRUIT: "kiwi", QTY: 2 });
  expect((await client.terminatePushQuery(queryId)).error).toBeUndefined();
  expect((await push).status).toBe(200);

  const pull = async () => (await client.query("SELECT * FROM totals WHERE fruit = 'kiwi';")).data.rows;
  await expect.poll(pull, { timeout: 60_000 }).toEqual([{ FRUIT: "kiwi", TOTAL: 502 }]);
  expect(await client.query("SELECT * FROM nothing;")).toMatchObject({ status: 400, error: { error_code: 40001 } });
});

test("PyPI's ksql-python-ng", async () => {
  expect(JSON.parse(await run(PYTHON, fileURLToPath(new URL("drive.py", import.meta.url)), server.url))).toEqual({
    created: "SUCCESS",
    acks: [0, 1].map((seq) => ({ seq, status: "ok" })),
    pushed: [2, 3].map((qty) => ["kiwi", qty]),
    closed: true,
    afterClose: [],
    pulled: [["kiwi", 5]],
    errorCode: 40001,
  });
});

test.each(["--http2", "--http2-prior-knowledge"])("curl %s", async (flag) => {
  const name = `curl_${flag.length}`;
  const curl = (path: string, body: string) =>
    run(
      "curl",
      "-sS",
      flag,
      "-H",
      `X-Long: ${"x".repeat(300)}`,
      "-w",
      "%{http_version}",
      "-d",
      body,
      server.url + path,
    );
  const ksql = `CREATE STREAM ${name} (n INT) WITH (KAFKA_TOPIC='${name}', VALUE_FORMAT='JSON');`;
  expect(await curl("/ksql", JSON.stringify({ ksql }))).toMatch(/"status":"SUCCESS".*\]2$/s);
  // More than HTTP/2's first window, in both directions.
  const count = 12_000;
  const acks = await curl("/inserts-stream", `{"target":"${name}"}${'\n{"n":1}'.repeat(count)}`);
  expect(acks.endsWith(`{"seq":${count - 1},"status":"ok"}\n2`)).toBe(true);
  expect(await curl("/query-stream", JSON.stringify({ sql: `SELECT SUM(n) FROM ${name};` }))).toMatch(
    `\n[${count}]\n2`,
  );
});
