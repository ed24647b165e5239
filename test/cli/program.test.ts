import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Client } from "../../src/client/client.ts";
import { valuesOf } from "../../src/client/query-stream.ts";
import { runCli, startCli } from "../support/cli.ts";
import { type RunningServer, startServer } from "../support/server.ts";

const cwd = mkdtempSync(join(tmpdir(), "freshet-cli-"));
const create = (name: string) =>
  `CREATE STREAM ${name} (n INT, s STRING) WITH (kafka_topic='${name}', value_format='JSON');`;
let server: RunningServer;
let client: Client;

const freshet = (args: string[], input?: string | Buffer) =>
  runCli(args, { input, cwd, env: { FRESHET_SERVER: server.url } });

async function select(sql: string) {
  const query = await client.query(sql);
  const rows = [];
  for await (const batch of query.batches) rows.push(...batch.map((row) => valuesOf(row, query.columns)));
  return rows;
}

beforeAll(async () => {
  server = await startServer();
  client = new Client(server.url);
});

afterAll(async () => {
  await client.close();
  await server.stop();
  rmSync(cwd, { recursive: true });
});

it("freshet types starts no connector and runs no query of its script", async () => {
  const script = `${create("typed")}
    create sink connector copy WITH ('connector.class'='Absent');
    SELECT * FROM typed EMIT CHANGES;`;
  writeFileSync(join(cwd, "typed.sql"), script);
  expect((await freshet(["types", "--script", "typed.sql"])).stdout).toContain("TYPED: {");
});

describe("freshet sql", () => {
  it("keeps messages out of CSV", async () => {
    const script = `${create("a")} INSERT INTO a VALUES (1, '\${v}'); SELECT * FROM a`;
    const { stdout, stderr, status } = await freshet([
      "sql",
      server.url,
      "--output",
      "CSV",
      "-d",
      "v=x=y",
      "-e",
      script,
    ]);
    expect([stdout, stderr, status]).toEqual(["N,S\n1,x=y\n", expect.stringMatching(/^Stream created/), 0]);
  });

  it("takes its server from --server before the environment, but not twice", async () => {
    const args = ["sql", "--server", server.url, "-e", "SHOW TABLES;"];
    expect(await runCli(args, { env: { FRESHET_SERVER: "not a URL" } })).toMatchObject({ stderr: "", status: 0 });
    expect(await freshet([...args, server.url])).toMatchObject({
      stderr: "Give either a URL or --server\n",
      status: 1,
    });
  });

  it("fails with the place in standard input", async () => {
    const { stderr, status } = await freshet(["sql"], "SHOW TABLES;\nSELEC 1;");
    expect([stderr, status]).toEqual([
      expect.stringMatching(/^line 2:1: .*\n {2}SELEC 1;\n {2}\^{5} Did you mean SELECT/),
      1,
    ]);
  });
});

describe("freshet run", () => {
  it("keeps data, with its views up to date, only in --data-dir", async () => {
    writeFileSync(
      join(cwd, "first.sql"),
      `${create("a")} CREATE STREAM b AS SELECT n * 2 AS m FROM a; INSERT INTO a (n) VALUES (2);`,
    );
    expect((await freshet(["run", "first.sql", "--data-dir", "kept"])).status).toBe(0);
    const again = await freshet(["run", "-", "--data-dir", "kept", "--output", "json"], "SELECT * FROM b;");
    expect(again).toEqual({ stdout: '{"M":4}\n', stderr: "", status: 0 });
  });

  it("cleans up after Ctrl-C", async () => {
    const TMPDIR = join(cwd, "scratch");
    mkdirSync(TMPDIR);
    const child = startCli(["run", "-", "--output", "csv"], { env: { TMPDIR } });
    child.stdin.end(`${create("a")} SELECT * FROM a EMIT CHANGES;`);
    await once(child.stdout, "data");
    expect(readdirSync(TMPDIR)).toHaveLength(1);
    child.kill("SIGINT");
    expect(await once(child, "close")).toEqual([130, null]);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

describe("freshet load", () => {
  it("stores exactly the rows before a bad one, and goes on from there", async () => {
    await client.execute(create("many"));
    const rows = Array.from(
      { length: 30_000 },
      (_, index) => `${index === 20_000 ? 2 ** 31 : index + 1},${"x".repeat(80)}\n`,
    );
    writeFileSync(join(cwd, "many.csv"), `n,s\n${rows.join("")}`);
    const first = await freshet(["load", "many", "many.csv"]);
    expect([first.status, ...first.stderr.trimEnd().split("\n")]).toEqual([
      1,
      "many.csv: line 20002, column N: the number does not fit INTEGER",
      "Stored 20,000 rows in MANY: rows 1 to 20000, starting on lines 2 to 20001.",
      "To go on from there, run again with --skip 20000.",
      "To leave the bad row out, run again with --skip 20001.",
    ]);
    const second = await freshet(["load", "many", "many.csv", "--skip", "20001"]);
    expect(second.stdout).toBe("Stored 9,999 rows in MANY, after skipping 20,001 rows.\n");
    expect(await select("SELECT COUNT(*), COUNT_DISTINCT(n) FROM many GROUP BY s;")).toEqual([[29_999, 29_999]]);
  });

  it.each([
    ["utf-16le", Buffer.from("\ufeffn,s,rowtime\r\n1,é€,1000\r\n", "utf16le")],
    ["windows-1252", Buffer.from("n,s,rowtime\n1,\xe9\x80,1970-01-01 00:00:01\n", "latin1")],
  ])("reads %s when told to, and otherwise names the option", async (encoding, bytes) => {
    const name = encoding.replace("-", "");
    await client.execute(create(name));
    const refused = await freshet(["load", name], bytes);
    expect([refused.status, refused.stderr]).toEqual([
      1,
      expect.stringMatching(/not valid utf-8.*--encoding.*\nNothing was stored/),
    ]);
    await freshet(["load", name, "--encoding", encoding], bytes);
    expect(await select(`SELECT *, ROWTIME AS t FROM ${name};`)).toEqual([[1, "é€", 1000]]);
  });

  it("sends lines to a topic as they come, and accounts for them on Ctrl-C", async () => {
    await client.execute(create("live"));
    const child = startCli(["load", "--topic", "live", "--server", server.url]);
    child.stdin.write('\ufeff{"n":1}\r\n{"n":');
    await expect.poll(() => select("SELECT n FROM live;"), { interval: 200 }).toEqual([[1]]);
    child.kill("SIGINT");
    expect(await text(child.stderr)).toMatch(/interrupted\nStored 1 row in topic live.*\n.*--skip 1\./);
  });

  it("names the nearest source", async () => {
    await client.execute(create("orders"));
    expect((await freshet(["load", "ordres"], "")).stderr).toContain("Did you mean ORDERS?");
  });
});

it("the getting-started page gives the result that it shows", async () => {
  const page = readFileSync("docs/getting-started.md", "utf8");
  const blocks = (language: string) =>
    page
      .split(`\`\`\`${language}\n`)
      .slice(1)
      .map((rest) => rest.split("```")[0])
      .join("");
  const { stdout, stderr } = await freshet(["run", "-"], blocks("sql"));
  expect([stdout, stderr]).toEqual([expect.stringContaining(blocks("text")), ""]);
});
