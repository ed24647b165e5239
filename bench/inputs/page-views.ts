/** Page views of about 200 bytes, spread evenly over their users. */
import { type Input, pick, START_MS, words } from "./input.ts";

const PAGES = words(1000, 8).map((word) => `/products/${word}`);
const REFERRERS = words(200, 8).map((word) => `https://www.${word}.example/search`);
const SESSIONS = words(10_000, 12);
const DEVICES = ["desktop", "phone", "tablet"];
const COUNTRIES = ["BR", "DE", "FR", "IN", "JP", "NG", "US"];
const REGIONS = words(20, 6);
const FOREIGN_WORDS = ["größe", "café", "товары", "商品一覧"];

export const views: Input = {
  name: "pageviews",
  kind: "stream",
  encoding: "json",
  columns: {
    userId: "STRING",
    viewId: "BIGINT",
    sessionId: "STRING",
    page: "STRING",
    referrer: "STRING",
    device: "STRING",
    country: "STRING",
    durationMs: "INT",
    amount: "DOUBLE",
  },
  count: ({ records }) => records,
  row: (index, random, { keys }) => ({
    key: `user-${random(keys)}`,
    // A user views a page every ten seconds, on average.
    timestamp: START_MS + Math.floor((index * 10_000) / keys),
    value: {
      viewId: 1_000_000_000 + index,
      sessionId: pick(random, SESSIONS),
      page: pick(random, PAGES),
      referrer: pick(random, REFERRERS),
      device: pick(random, DEVICES),
      country: pick(random, COUNTRIES),
      durationMs: random(10_000),
      amount: random(100_000) / 100,
    },
  }),
};

/** Half of the pages have non-ASCII names, and a tenth of the referrers, countries and durations are null. */
export const untidyViews: Input = {
  ...views,
  encoding: "untidy-json",
  row(index, random, scale) {
    const row = views.row(index, random, scale);
    if (random(2) === 0) row.value.page += `/${pick(random, FOREIGN_WORDS)}`;
    for (const name of ["referrer", "country", "durationMs"]) if (random(10) === 0) row.value[name] = null;
    return row;
  },
};

export const users: Input = {
  name: "users",
  kind: "table",
  encoding: "json",
  columns: { userId: "STRING", email: "STRING", region: "STRING", tier: "INT" },
  count: ({ keys }) => keys,
  row: (index, random) => ({
    key: `user-${index}`,
    timestamp: START_MS - 1000,
    value: { email: `user-${index}@mail.example`, region: pick(random, REGIONS), tier: random(4) },
  }),
};
