import { expect, test } from "vitest";
import { readRecords } from "../../src/log/records.ts";
import { append, engineWith, SALES } from "./support.ts";

const STOCK = `
  CREATE TABLE stock (sku STRING PRIMARY KEY, qty INT) WITH (KAFKA_TOPIC='stock', VALUE_FORMAT='JSON', PARTITIONS=4);
  CREATE TABLE held AS SELECT SUM(qty) AS total FROM stock;`;

test.each([
  ["WHERE sku = 'a'", ["b", "c"], 5],
  ["WHERE stock.qty > 1", ["a"], 1],
  ["WHERE sku = 'z'", ["a", "b", "c"], 6],
  ["", [], null],
])("DELETE FROM stock %s sees the rows inserted just before it", async (where, left, total) => {
  const engine = await engineWith(STOCK);
  const inserts = [..."abc"].map((sku, index) => `INSERT INTO stock VALUES ('${sku}', ${index + 1});`).join("");
  expect(await engine.execute(`${inserts} DELETE FROM stock ${where};`)).toEqual([]);
  expect((await engine.rows("SELECT sku FROM stock;")).flat().sort()).toEqual(left);
  expect(await engine.rows("SELECT total FROM held;")).toEqual([[total]]);
});

test("a tombstone goes to its row's partition, wherever the key would hash to", async () => {
  const engine = await engineWith(STOCK);
  await append(
    engine,
    "stock",
    [..."abcdefgh"].map((sku) => [sku, '{"qty":1}', 3]),
  );
  await engine.execute("DELETE FROM stock;");
  const { log } = engine.engine.resources;
  expect((await log.offsets("stock")).map(({ end }) => end)).toEqual([0, 0, 0, 16]);
  for await (const { value, timestamp } of readRecords(log, { topic: "stock", partition: 3 }, { from: 8, to: 16 })) {
    expect(value).toBeNull();
    expect(timestamp).toBeGreaterThanOrEqual(1_930_367_167_008);
  }
});

test("deletes more rows than a pull query may hold, by a key of several columns", async () => {
  const engine = await engineWith(
    "CREATE TABLE cells (x INT PRIMARY KEY, `y` STRING PRIMARY KEY, v INT) WITH (KAFKA_TOPIC='cells', FORMAT='AVRO');",
    { "freshet.query.pull.memory.bytes": "10000" },
  );
  await engine.write(
    "CELLS",
    Array.from({ length: 20_000 }, (_, x) => [1, x, `y${x}`, x]),
  );
  await engine.execute("DELETE FROM cells WHERE v <> 7;");
  expect(await engine.rows("SELECT * FROM cells;")).toEqual([[7, "y7", 7]]);
});

test.each([
  ["sales", "SALES is a stream"],
  ["totals", "TOTALS is kept up to date by a query"],
  ["fixed", "FIXED is a read-only SOURCE TABLE"],
  ["hourly", "HOURLY is windowed"],
  ["stock WHERE nothing = 1", "NOTHING"],
])("DELETE FROM %s is refused", async (target, message) => {
  const engine = await engineWith(`${SALES} ${STOCK}
    CREATE SOURCE TABLE fixed (k INT PRIMARY KEY, v INT) WITH (KAFKA_TOPIC='stock', VALUE_FORMAT='JSON');
    CREATE TABLE hourly (k INT PRIMARY KEY, v INT)
      WITH (KAFKA_TOPIC='hourly', VALUE_FORMAT='JSON', WINDOW_TYPE='TUMBLING', WINDOW_SIZE='1 HOUR');`);
  await expect(engine.execute(`DELETE FROM ${target};`)).rejects.toThrow(message);
});
