import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { freePorts } from "../../scripts/kafka/cluster.ts";
import { execute, insert, pull } from "./http.ts";
import { seededRandom } from "./random.ts";
import { startServer } from "./server.ts";

const ROWS_PER_REQUEST = 500;

const PIPELINE = `
  CREATE STREAM sales (id INT KEY, shop INT, amount INT) WITH (kafka_topic='crash_sales', value_format='JSON', partitions=3);
  CREATE TABLE shops (shop INT PRIMARY KEY, region INT) WITH (kafka_topic='crash_shops', value_format='JSON', partitions=2);
  ${Array.from({ length: 50 }, (_, shop) => `INSERT INTO shops VALUES (${shop}, ${shop % 7});`).join("\n")}
  CREATE STREAM placed WITH (kafka_topic='crash_placed') AS SELECT s.shop, id, amount, region FROM sales s JOIN shops h ON s.shop = h.shop;
  CREATE TABLE totals WITH (kafka_topic='crash_totals') AS
    SELECT region, COUNT(*) AS n, SUM(amount) AS amount, COUNT(DISTINCT id) AS ids FROM placed GROUP BY region;`;

/** Kills a server again and again while it takes inserts, then checks that nothing acknowledged is lost or counted twice. */
export async function survivesKills(properties: Record<string, string>, deletesData: boolean) {
  const dataDirectory = mkdtempSync(join(tmpdir(), "freshet-crash-"));
  const [port] = await freePorts(1);
  const start = () => startServer({ properties, dataDirectory, listen: `127.0.0.1:${port}` });
  const random = seededRandom(2);
  let server = await start();
  onTestFinished(async () => {
    await server.stop("SIGKILL");
    rmSync(dataDirectory, { recursive: true, force: true });
  });
  await execute(server.url, PIPELINE);

  const acknowledged: number[] = [];
  let nextId = 0;
  for (let round = 0; round < 6; round++) {
    const load = async () => {
      for (;;) {
        const ids = Array.from({ length: ROWS_PER_REQUEST }, () => nextId++);
        await insert(
          server.url,
          "SALES",
          ids.map((id) => ({ id, shop: id % 50, amount: id % 11 })),
        );
        acknowledged.push(...ids);
        await sleep(20);
      }
    };
    const loading = load().catch(() => {});
    // Every other kill comes while the queries are committing, and the rest while they start and restore.
    if (round % 2 === 0) await pull(server.url, "SELECT * FROM totals;");
    await sleep(200 + random(800));
    await server.stop("SIGKILL");
    await loading;
    if (deletesData && round % 3 === 0) rmSync(dataDirectory, { recursive: true });
    server = await start();
  }

  const stored = (await pull(server.url, "SELECT id FROM sales;")).map(([id]) => id as number);
  const distinct = new Set(stored);
  expect(acknowledged.length).toBeGreaterThan(ROWS_PER_REQUEST);
  expect(acknowledged.filter((id) => !distinct.has(id))).toEqual([]);
  expect(stored.length).toBe(distinct.size);
  const expected = Array.from({ length: 7 }, (_, region) => {
    const ids = stored.filter((id) => (id % 50) % 7 === region);
    return [region, ids.length, ids.reduce((sum, id) => sum + (id % 11), 0), ids.length];
  });
  expect(await pull(server.url, "SELECT * FROM totals ORDER BY region;")).toEqual(expected);
  expect(await pull(server.url, "SELECT COUNT(*), COUNT(DISTINCT id) FROM placed;")).toEqual([
    [stored.length, stored.length],
  ]);
}
