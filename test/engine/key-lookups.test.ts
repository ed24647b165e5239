import { expect, test } from "vitest";
import { sorted, withEngine } from "../support/engine.ts";

test.each([
  "a = 1 AND b = 'x'",
  "b = 'y' AND a = 1",
  "a IN (1, 2, 1) AND b IN ('x', 'z')",
  "(a = 1 AND b = 'x') OR (a = 2 AND b = 'x') OR (a = 1 AND b = 'x')",
  "a = 1 AND a = 2",
  "a = 1 AND b = 'x' AND v = 5",
  "a = 1 AND v = 10",
  "a = 1 AND (b = 'x' OR v = 20)",
  "a = 9 AND b = 'x'",
  "a = 1 + 1 AND b = 'x'",
])("WHERE %s gives the rows that a scan does, again after a change", async (condition) => {
  await withEngine({}, async (engine) => {
    await engine.execute(`
      CREATE TABLE t (a INT PRIMARY KEY, b STRING PRIMARY KEY, v INT) WITH (kafka_topic='t', format='JSON', partitions=3);
      INSERT INTO t VALUES (1, 'x', 10); INSERT INTO t VALUES (1, 'y', 20); INSERT INTO t VALUES (2, 'x', 30);`);
    for (const change of [
      "INSERT INTO t VALUES (1, 'x', 5);",
      "ALTER TABLE t ADD COLUMN w INT;",
      "DELETE FROM t WHERE a = 2;",
    ]) {
      const scanned = await engine.rows(`SELECT *, v + 1 FROM t WHERE CASE WHEN ${condition} THEN TRUE ELSE FALSE END`);
      expect(sorted(await engine.rows(`SELECT *, v + 1 FROM t WHERE ${condition}`))).toEqual(sorted(scanned));
      await engine.execute(change);
    }
  });
});

test("only the real WHERE of a whole statement makes a lookup", async () => {
  await withEngine({}, async (engine) => {
    await engine.execute(`
      CREATE TABLE t (a INT PRIMARY KEY, v INT) WITH (kafka_topic='t', format='JSON');
      INSERT INTO t VALUES (1, 10); INSERT INTO t VALUES (2, 20);`);
    expect(await engine.rows("SELECT v FROM t WHERE a = 1;")).toEqual([[10]]);
    expect(await engine.rows("select v from t where(a = 2) -- a = 1")).toEqual([[20]]);
    expect(await engine.rows("SELECT v FROM t -- WHERE a = 1")).toEqual([[10], [20]]);
    expect(await engine.rows("SELECT v FROM t /* WHERE a = 1 -- */")).toEqual([[10], [20]]);
    expect(await engine.rows("SELECT ' WHERE a = 1 --' FROM t WHERE a = 2")).toEqual([[" WHERE a = 1 --"]]);
    expect(await engine.rows("SELECT v FROM t WHERE a IN (1, 2) LIMIT 1")).toEqual([[10]]);
    await expect(engine.rows("SELECT v FROM t WHERE a = 1; SELECT v FROM t;")).rejects.toThrow("Expected one query");
    await expect(engine.rows("SELECT v FROM t WHERE b = 1")).rejects.toThrow("Column B does not exist");
    await expect(engine.rows("SELECT w FROM t WHERE a = 1")).rejects.toThrow("Column W does not exist");
  });
});
