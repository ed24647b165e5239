import { expect, test } from "vitest";
import { withEngine } from "../support/engine.ts";

test.each(["0", "1000000"])("an aggregate with no GROUP BY has its row before any input, with a cache of %s", (bytes) =>
  withEngine({ "cache.max.bytes.buffering": bytes }, async (engine) => {
    await engine.execute(`
      CREATE STREAM s (x INT) WITH (VALUE_FORMAT='JSON', PARTITIONS=3);
      CREATE TABLE whole AS SELECT COUNT(*) AS n, SUM(x) AS total FROM s;
      CREATE TABLE nested AS SELECT n, COUNT(*) AS times FROM (SELECT COUNT(*) AS n FROM s) GROUP BY n;
      CREATE STREAM changes AS SELECT * FROM whole;`);
    expect(await engine.rows("SELECT n, total FROM whole")).toEqual([[0, null]]);
    expect(await engine.rows("SELECT n FROM nested WHERE times > 0")).toEqual([[0]]);

    await engine.execute("PAUSE ALL; RESUME ALL; INSERT INTO s VALUES (7);");
    expect(await engine.rows("SELECT n, total FROM whole")).toEqual([[1, 7]]);
    expect(await engine.rows("SELECT n FROM nested WHERE times > 0")).toEqual([[1]]);
    await engine.execute("PAUSE ALL; RESUME ALL;");
    expect(await engine.rows("SELECT n FROM changes")).toEqual([[0], [1]]);
  }),
);
