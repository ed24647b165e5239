import { expect, test } from "vitest";
import { withEngine } from "../support/engine.ts";

test("the SUM of no values is 0 only where ksqlDB could run the query", () =>
  withEngine({}, async (engine) => {
    await engine.execute(`
      CREATE TABLE t (id INT PRIMARY KEY, g STRING, x DECIMAL(4, 2), y DOUBLE) WITH (FORMAT='JSON');
      CREATE TABLE grouped AS SELECT g, SUM(y) AS plain, SUM(y) FILTER (WHERE id > 0) AS filtered FROM t GROUP BY g;
      CREATE TABLE nested AS SELECT * FROM (SELECT g, SUM(x) AS total, COUNT(*) AS n FROM t GROUP BY g);
      CREATE TABLE whole AS SELECT SUM(y) AS total, COUNT(*) AS n FROM t;
      INSERT INTO t VALUES (1, 'a', 1.5, 2.5);
      INSERT INTO t VALUES (1, 'a', NULL, NULL);`);
    expect(await engine.rows("SELECT plain, filtered FROM grouped")).toEqual([[0, null]]);
    expect(await engine.rows("SELECT total, n FROM nested")).toEqual([[null, 1]]);
    expect(await engine.rows("SELECT total, n FROM whole")).toEqual([[null, 1]]);
    expect(await engine.rows("SELECT SUM(x), SUM(id) FROM t GROUP BY g")).toEqual([[null, 1]]);
  }));
