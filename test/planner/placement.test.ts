/** A shuffle is left out only where equal keys are together already. Each result must equal the same query asked once. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { nodesOf } from "../../src/plan/nodes.ts";
import { sorted, withEngine } from "../support/engine.ts";

const SOURCES = `
  CREATE STREAM bids (auction INT KEY, bidder INT, price INT) WITH (KEY_FORMAT='KAFKA', VALUE_FORMAT='JSON', PARTITIONS=3);
  CREATE STREAM views (page INT KEY, auction INT, bidder INT) WITH (KEY_FORMAT='KAFKA', VALUE_FORMAT='JSON', PARTITIONS=3);
  CREATE TABLE lots (auction INT PRIMARY KEY, seller INT) WITH (KEY_FORMAT='KAFKA', VALUE_FORMAT='JSON', PARTITIONS=3);`;

const PER_BIDDER = "SELECT bidder, auction, COUNT(*) AS n FROM bids GROUP BY bidder, auction";
const BEST = "QUALIFY ROW_NUMBER() OVER (PARTITION BY %s ORDER BY price DESC) = 1";
const WITH_LOTS = "bids b LEFT JOIN lots l ON b.auction = l.auction";

const small = fc.option(fc.nat(7), { freq: 6 });
const pairs = (seed: number) => fc.sample(fc.tuple(small, small), { seed, numRuns: 120 });

const [VIEW, TABLE] = ["MATERIALIZED VIEW result", "TABLE result WITH (KEY_FORMAT='JSON')"];

test.each([
  [VIEW, 0, PER_BIDDER],
  [VIEW, 0, `SELECT bidder, auction, price FROM bids ${BEST.replace("%s", "bidder, auction")}`],
  [TABLE, 0, `SELECT auction, price FROM bids ${BEST.replace("%s", "auction")}`],
  [VIEW, 1, "SELECT bidder, COUNT(*) AS n FROM bids GROUP BY bidder"],
  [
    VIEW,
    1,
    "SELECT b.bidder, b.auction, COUNT(*) AS n FROM views v JOIN bids b " +
      "ON v.bidder = b.bidder AND v.auction = b.auction GROUP BY b.bidder, b.auction",
  ],
  [
    VIEW,
    2,
    `SELECT b.bidder, b.auction, b.n, v.seen FROM (${PER_BIDDER}) b FULL JOIN ` +
      "(SELECT auction, bidder, COUNT(*) AS seen FROM views GROUP BY auction, bidder) v USING (auction, bidder)",
  ],
  [
    VIEW,
    0,
    `SELECT b.bidder, b.auction, b.n, l.seller FROM (${PER_BIDDER}) b LEFT JOIN lots l ON b.auction = l.auction`,
  ],
  [VIEW, undefined, `SELECT l.auction, b.bidder, COUNT(*) AS n FROM ${WITH_LOTS} GROUP BY l.auction, b.bidder`],
  [TABLE, undefined, `SELECT l.auction, COUNT(*) AS n FROM ${WITH_LOTS} GROUP BY l.auction`],
  [
    TABLE,
    undefined,
    "SELECT v.auction, COUNT(*) AS n FROM views v LEFT JOIN lots l ON v.auction = l.auction GROUP BY v.auction",
  ],
])("a %s with %s shuffles: %s", (what, shuffles, select) =>
  withEngine({}, async (engine) => {
    await engine.execute(`${SOURCES} CREATE ${what} AS ${select};`);
    const [{ plan }] = engine.engine.metastore.queries.values();
    if (shuffles !== undefined)
      expect(nodesOf(plan.root).filter(({ kind }) => kind === "exchange")).toHaveLength(shuffles);
    await engine.write(
      "LOTS",
      [1, 2, 3].map((auction) => [0, auction, 10 * auction]),
    );
    await engine.writeTogether({
      BIDS: pairs(1).map((pair, index) => [100 + index, ...pair, (index * 37) % 127]),
      VIEWS: pairs(2).map((pair, index) => [100 + index, index, ...pair]),
    });
    const expected = sorted(await engine.rows(`${select};`));
    expect(expected.length).toBeGreaterThan(3);
    expect(sorted(await engine.rows("SELECT * FROM result;"))).toEqual(expected);
    expect(engine.errors).toEqual([]);
  }),
);
