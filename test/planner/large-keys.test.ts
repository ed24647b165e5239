/** Views over keys with thousands of rows, many of them equal, whose state is stored in runs, leaves and lists. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { sorted, withEngine } from "../support/engine.ts";

const SOURCES = `
  CREATE STREAM bids (lot INT, bidder INT, note STRING) WITH (FORMAT='JSON', PARTITIONS=2);
  CREATE STREAM offers (lot INT, seller STRING) WITH (FORMAT='JSON', PARTITIONS=2);
  CREATE TABLE lots (lot INT PRIMARY KEY, title STRING) WITH (FORMAT='JSON', PARTITIONS=2);`;

const SELECTS = [
  "SELECT b.bidder, b.note, l.title FROM bids b JOIN lots l ON b.lot = l.lot",
  "SELECT l.title, b.note FROM lots l LEFT JOIN bids b ON b.lot = l.lot AND b.bidder > l.lot",
  "SELECT o.seller, b.note, COUNT(*) AS n FROM bids b JOIN offers o ON b.lot = o.lot GROUP BY o.seller, b.note",
  `SELECT lot, COUNT(DISTINCT bidder) AS bidders, COUNT(DISTINCT note) AS notes,
    COUNT(DISTINCT bidder) FILTER (WHERE note = 'plain') AS plain FROM bids GROUP BY lot`,
  `SELECT * FROM (SELECT lot, bidder, note, ROW_NUMBER() OVER (PARTITION BY lot ORDER BY bidder DESC, note) AS place FROM bids)
    WHERE place <= 7`,
];

const bid = fc.tuple(
  fc.constantFrom(1, 1, 1, 1, 1, 1, 2, 3, null),
  fc.option(fc.noBias(fc.nat(300))),
  fc.constantFrom("plain", 'with "quotes" €', null),
);

test.each(["536870912", "20000"])("each equals the same query asked once, with a budget of %s bytes", (bytes) =>
  withEngine({ "freshet.state.memory.bytes": bytes }, async (engine) => {
    const views = SELECTS.map((select, index) => `CREATE MATERIALIZED VIEW v${index} AS ${select};`);
    await engine.execute(SOURCES + views.join("\n"));
    const rounds = [
      [7000, [[2, "vase"]]],
      [3, [[1, "desk"]]],
      [3, [[1], [3, "lamp"]]],
      [200, [[2, "urn"]]],
      [3, [[1, "table"]]],
    ] as const;
    for (const [round, [count, lots]] of rounds.entries()) {
      const time = 10 * round;
      await engine.writeTogether({
        BIDS: fc.sample(bid, { seed: round, numRuns: count }).map((row) => [time, ...row]),
        LOTS: lots.map((row) => [time + 1, ...row]),
        OFFERS: [[time + 1, 1 + (round % 2), `seller ${round}`]],
      });
      for (const [index, select] of SELECTS.entries())
        expect(sorted(await engine.rows(`SELECT * FROM v${index};`)), select).toEqual(
          sorted(await engine.rows(`${select};`)),
        );
      if (round === 2) await engine.wipeAndRestart();
    }
    expect(engine.errors).toEqual([]);
  }),
);
