/** The headline set: seven of Nexmark's queries, a hopping count, and two of the seven on Avro. */
import { auctions, avroBids, bids, SIDE_INPUT_ROWS, sideInput } from "../inputs/nexmark.ts";
import { epochMs, NO_TABLE_JOIN, type Query } from "./query.ts";

/** As many as keep one run of the set under half an hour on two slow cores. */
const RECORDS = 8_000_000;
/** For a peer that would otherwise take the better part of a minute, or several. Less state only helps it. */
const FEWER_RECORDS = 1_500_000;

const IN_EUROS = "SELECT auction, bidder, 0.908 * price AS price, bidTime, extra FROM bids";

const q1: Query = {
  name: "q1",
  inputs: [bids],
  output: { auction: "BIGINT", bidder: "BIGINT", price: "DECIMAL(23, 3)", bidTime: "BIGINT", extra: "STRING" },
  freshet: IN_EUROS,
  flink: IN_EUROS,
  clink: IN_EUROS,
  recordsOf: { clink: FEWER_RECORDS },
};

const SOME_AUCTIONS = "SELECT auction, price FROM bids WHERE auction % 123 = 0";

const q2: Query = {
  name: "q2",
  inputs: [bids],
  output: { auction: "BIGINT", price: "BIGINT" },
  freshet: SOME_AUCTIONS,
  flink: SOME_AUCTIONS,
  clink: SOME_AUCTIONS,
  // Every engine is about three times as fast on this one.
  records: 2.5 * RECORDS,
  recordsOf: { clink: RECORDS },
};

const folders = (folder: (depth: number) => string): string =>
  `SELECT auction, bidder, price, channel, ${[1, 2, 3].map((depth) => `${folder(depth)} AS dir${depth}`)} FROM bids`;

const q22: Query = {
  name: "q22",
  inputs: [bids],
  output: {
    auction: "BIGINT",
    bidder: "BIGINT",
    price: "BIGINT",
    channel: "STRING",
    dir1: "STRING",
    dir2: "STRING",
    dir3: "STRING",
  },
  freshet: folders((depth) => `SPLIT(url, '/')[${depth + 3}]`),
  flink: folders((depth) => `SPLIT_INDEX(url, '/', ${depth + 2})`),
  clink: folders((depth) => `SPLIT_INDEX(url, '/', ${depth + 2})`),
  recordsOf: { clink: FEWER_RECORDS },
};

const q13: Query = {
  name: "q13",
  inputs: [bids, sideInput],
  output: { id: "BIGINT", auction: "BIGINT", bidder: "BIGINT", price: "BIGINT", bidTime: "BIGINT", label: "STRING" },
  freshet: `SELECT s.id AS id, auction, bidder, price, bidTime, label
    FROM bids b JOIN side s ON b.auction % ${SIDE_INPUT_ROWS} = s.id`,
  flink: `SELECT s.id, auction, bidder, price, bidTime, label
    FROM (SELECT *, auction % ${SIDE_INPUT_ROWS} AS sideId FROM bids) b
    JOIN side FOR SYSTEM_TIME AS OF b.ts s ON b.sideId = s.id`,
  clink: NO_TABLE_JOIN,
};

const statistics = (countOf: (condition: string) => string): string => `COUNT(*) AS total,
  ${countOf("price < 10000")} AS low, ${countOf("price >= 10000 AND price < 1000000")} AS middle,
  ${countOf("price >= 1000000")} AS high, MIN(price) AS minPrice, MAX(price) AS maxPrice,
  AVG(CAST(price AS DOUBLE)) AS avgPrice, SUM(price) AS sumPrice`;

const q17: Query = {
  name: "q17",
  inputs: [bids],
  output: {
    auction: "BIGINT",
    startMs: "BIGINT",
    total: "BIGINT",
    low: "BIGINT",
    middle: "BIGINT",
    high: "BIGINT",
    minPrice: "BIGINT",
    maxPrice: "BIGINT",
    avgPrice: "DOUBLE",
    sumPrice: "BIGINT",
  },
  window: "time",
  freshet: `SELECT auction, WINDOWSTART AS startMs, ${statistics((test) => `SUM(CASE WHEN ${test} THEN 1 ELSE 0 END)`)}
    FROM bids WINDOW TUMBLING (SIZE 1 DAY, GRACE PERIOD 0 SECONDS) GROUP BY auction`,
  flink: `SELECT auction, startMs, ${statistics((test) => `COUNT(*) FILTER (WHERE ${test})`)}
    FROM (SELECT *, bidTime - bidTime % 86400000 AS startMs FROM bids) GROUP BY auction, startMs`,
  flinkUpserts: "mini-batch",
  // Its aggregates take only columns.
  clink: `SELECT auction, startMs, COUNT(*) AS total, SUM(isLow) AS low, SUM(isMiddle) AS middle, SUM(isHigh) AS high,
      MIN(price) AS minPrice, MAX(price) AS maxPrice, AVG(price) AS avgPrice, SUM(price) AS sumPrice
    FROM (SELECT auction, price, bidTime - bidTime % 86400000 AS startMs, CASE WHEN price < 10000 THEN 1 ELSE 0 END AS isLow,
      CASE WHEN price >= 10000 AND price < 1000000 THEN 1 ELSE 0 END AS isMiddle,
      CASE WHEN price >= 1000000 THEN 1 ELSE 0 END AS isHigh FROM bids) AS b
    GROUP BY auction, startMs ALLOW UNBOUNDED STATE`,
  clinkRevises: "appends",
  recordsOf: { clink: FEWER_RECORDS },
};

/** The grace covers the whole input: after its shuffle, Kafka Streams would otherwise drop bids as late. */
const q11: Query = {
  name: "q11",
  inputs: [bids],
  output: { bidder: "BIGINT", startMs: "BIGINT", lastMs: "BIGINT", total: "BIGINT" },
  window: "session",
  freshet: `SELECT bidder, WINDOWSTART AS startMs, WINDOWEND AS lastMs, COUNT(*) AS total
    FROM bids WINDOW SESSION (10 SECONDS, GRACE PERIOD 1 DAY) GROUP BY bidder`,
  flink: `SELECT bidder, ${epochMs("window_start")}, ${epochMs("window_end")} - 10000, COUNT(*)
    FROM SESSION(TABLE bids PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY bidder, window_start, window_end`,
  clink: `SELECT bidder, window_start AS startMs, window_end - 10000 AS lastMs, COUNT(*) AS total
    FROM bids GROUP BY SESSION(bidTime, 10000), bidder`,
  recordsOf: { "kafka-streams": FEWER_RECORDS },
};

const WITH_AUCTION = "SELECT auction, bidder, price, channel, bidTime, itemName, seller, category FROM bids b";

const q20: Query = {
  name: "q20",
  inputs: [bids, auctions],
  output: {
    auction: "BIGINT",
    bidder: "BIGINT",
    price: "BIGINT",
    channel: "STRING",
    bidTime: "BIGINT",
    itemName: "STRING",
    seller: "BIGINT",
    category: "INT",
  },
  freshet: `${WITH_AUCTION} JOIN auctions a WITHIN 10 SECONDS GRACE PERIOD 0 SECONDS ON b.auction = a.id
    WHERE category = 10`,
  flink: `${WITH_AUCTION} JOIN auctions a ON b.auction = a.id
    WHERE category = 10 AND b.ts BETWEEN a.ts - INTERVAL '10' SECOND AND a.ts + INTERVAL '10' SECOND`,
  clink: `SELECT b.auction, b.bidder, b.price, b.channel, b.bidTime, a.itemName, a.seller, a.category
    FROM bids b JOIN auctions a
    ON b.auction = a.id AND b.bidTime BETWEEN a.ts - INTERVAL '10' SECOND AND a.ts + INTERVAL '10' SECOND
    WHERE a.category = 10`,
  recordsOf: { "kafka-streams": FEWER_RECORDS, clink: FEWER_RECORDS },
};

const hopping: Query = {
  name: "hopping",
  inputs: [bids],
  output: { auction: "BIGINT", startMs: "BIGINT", total: "BIGINT" },
  window: "time",
  freshet: `SELECT auction, WINDOWSTART AS startMs, COUNT(*) AS total
    FROM bids WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 2 SECONDS, GRACE PERIOD 0 SECONDS) GROUP BY auction`,
  flink: `SELECT auction, ${epochMs("window_start")}, COUNT(*)
    FROM HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
    GROUP BY auction, window_start, window_end`,
  clink:
    "SELECT auction, window_start AS startMs, COUNT(*) AS total FROM bids GROUP BY HOP(bidTime, 10000, 2000), auction",
  recordsOf: { "kafka-streams": FEWER_RECORDS, clink: FEWER_RECORDS },
};

const onAvro = (query: Query): Query => ({
  ...query,
  name: `${query.name}-avro`,
  inputs: [avroBids],
  clink: { cannot: "its Python package has no Avro format" },
});

export const HEADLINE_QUERIES: readonly Query[] = [
  q1,
  q2,
  q22,
  q13,
  q17,
  q11,
  q20,
  hopping,
  onAvro(q1),
  onAvro(q17),
].map((query) => ({ records: RECORDS, ...query }));
