/** ksql-datagen's quickstarts: the same fields and ranges, with words of our own. */
import type { Json } from "../../types/json.ts";
import { didYouMean } from "../../types/nearest-name.ts";
import { arrayOf, BIGINT, DOUBLE, INTEGER, mapOf, type SqlType, STRING, structOf } from "../../types/sql-type.ts";
import { ConnectorError } from "../errors.ts";
import { jsonNumber } from "../records/datum.ts";
import type { Dice } from "./dice.ts";
import type { Model } from "./generator.ts";

type Draw<Result> = (dice: Dice, nowMs: number) => Result;
type Column = Readonly<{ type: SqlType; draw: Draw<Json> }>;
type Columns = Readonly<Record<string, Column>>;

const text = (draw: Draw<string>): Column => ({ type: STRING, draw });
const oneOf = (...words: string[]): Column => text((dice) => dice.pick(words));
const numbered = (prefix: string, end: number): Column => text((dice) => `${prefix}${dice.whole(1, end)}`);
const number = (type: SqlType, draw: Draw<number>): Column => ({
  type,
  draw: (dice, nowMs) => jsonNumber(draw(dice, nowMs)),
});
const between = (type: SqlType, least: number, end: number): Column => number(type, (dice) => dice.whole(least, end));
const counting = (type: SqlType, first: number): Column => number(type, ({ index }) => (first + index) % 2 ** 31);
const NOW = number(BIGINT, (_, nowMs) => nowMs);

function struct(columns: Columns): Pick<Model, "type"> & { draw: Model["row"] } {
  const entries = Object.entries(columns);
  return {
    type: structOf(entries.map(([name, { type }]) => ({ name, type }))),
    draw: (dice, nowMs) => new Map(entries.map(([name, { draw }]) => [name, draw(dice, nowMs)])),
  };
}

function model(name: string, keyField: string, columns: Columns): Model {
  const { type, draw } = struct(columns);
  return { name, keyField, type, row: draw };
}

const STATUSES = [
  [200, "Successful"],
  [302, "Redirect"],
  [404, "Page not found"],
  [405, "Method not allowed"],
  [406, "Not acceptable"],
  [407, "Proxy authentication required"],
] as const;
const INTERESTS = ["Game", "News", "Sport", "Movies", "Travel"];
const TOWNS = [
  ["Alder Bay", "OR", "97011"],
  ["Copper Flat", "NV", "89044"],
  ["Millbrook", "VT", "05601"],
  ["Reed Harbor", "ME", "04107"],
  ["Stonewell", "CO", "80420"],
];
const FIRST_NAMES = ["Amara", "Bo", "Carmen", "Dmitri", "Esi", "Farid", "Greta", "Hiro", "Ines", "Joon"];
const LAST_NAMES = ["Ashdown", "Brook", "Calloway", "Delmar", "Eastwick", "Fenn", "Garland", "Holloway"];
const PAGES = ["/index.html", "/catalog.html", "/basket.html", "/help/returns.html", "/img/logo.png", "/css/site.css"];
const WEB_USERS = 40;

const PAST_TIME = between(BIGINT, 1_487_715_775_521, 1_519_273_364_600);
const USER_ID = numbered("User_", 10);
const USERS: Columns = {
  registertime: PAST_TIME,
  userid: USER_ID,
  regionid: numbered("Region_", 10),
  gender: oneOf("MALE", "FEMALE", "OTHER"),
};

/** As in a web server's log: `31/Dec/2026:05:10:00 +0000`. */
function logTime(nowMs: number): string {
  const [, day, month, year, time] = new Date(nowMs).toUTCString().split(" ");
  return `${day}/${month}/${year}:${time} +0000`;
}

/** The same throughout a record, so that an address always has the same user. */
const visitor = (dice: Dice): number => dice.again().whole(1, WEB_USERS);

const QUICKSTARTS: ReadonlyMap<string, Model> = new Map(
  Object.entries({
    pageviews: model("pageviews", "viewtime", { viewtime: NOW, userid: USER_ID, pageid: numbered("Page_", 100) }),
    users: model("users", "userid", USERS),
    users_: model("users", "userid", {
      ...USERS,
      interests: {
        type: arrayOf(STRING),
        draw(dice) {
          const first = dice.pick(INTERESTS);
          return [first, dice.pick(INTERESTS.filter((other) => other !== first))];
        },
      },
      contactinfo: {
        type: mapOf(STRING, STRING),
        draw(dice) {
          const [city, state, zipcode] = dice.pick(TOWNS);
          return new Map(Object.entries({ phone: `55501${dice.whole(10, 100)}`, city, state, zipcode }));
        },
      },
    }),
    orders: model("orders", "orderid", {
      ordertime: PAST_TIME,
      orderid: counting(INTEGER, 0),
      itemid: numbered("Item_", 1000),
      orderunits: number(DOUBLE, (dice) => 0.1 + dice.fraction() * 9.9),
      address: struct({
        city: numbered("City_", 100),
        state: numbered("State_", 100),
        zipcode: between(BIGINT, 10_000, 99_999),
      }),
    }),
    ratings: model("ratings", "rating_id", {
      rating_id: counting(BIGINT, 1),
      user_id: between(INTEGER, -1, 20),
      stars: between(INTEGER, 1, 5),
      route_id: between(INTEGER, 1, 9999),
      rating_time: NOW,
      channel: oneOf("web", "iOS", "ios", "iOS-test", "android"),
      message: oneOf(
        "left on time and landed early",
        "my bag went to another country",
        "kind crew, tiny seats",
        "two hours at the gate with no news",
        "the coffee was better than it needed to be",
        "would fly this route again",
      ),
    }),
    clickstream: model("clickstream", "ip", {
      ip: text((dice) => `192.0.2.${visitor(dice)}`),
      userid: number(INTEGER, visitor),
      remote_user: oneOf("-"),
      time: text((_, nowMs) => logTime(nowMs)),
      _time: NOW,
      request: text((dice) => `GET ${dice.pick(PAGES)} HTTP/1.1`),
      status: oneOf(...STATUSES.map(([code]) => String(code))),
      bytes: text((dice) => String(dice.whole(200, 30_000))),
      referrer: oneOf("-"),
      agent: oneOf(
        "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148 Safari/604.1",
        "ExampleBot/1.0 (+https://example.com/bot)",
      ),
    }),
    clickstream_codes: model("clickstream", "code", {
      code: number(INTEGER, ({ index }) => STATUSES[index % STATUSES.length][0]),
      definition: text(({ index }) => STATUSES[index % STATUSES.length][1]),
    }),
    clickstream_users: model("webusers", "user_id", {
      user_id: counting(INTEGER, 1),
      username: text((dice) => `${dice.pick(LAST_NAMES).toLowerCase()}_${dice.whole(10, 100)}`),
      registered_at: between(BIGINT, 1_407_645_330_000, 1_502_339_792_000),
      first_name: oneOf(...FIRST_NAMES),
      last_name: oneOf(...LAST_NAMES),
      city: oneOf(...TOWNS.map(([city]) => city)),
      level: oneOf("Gold", "Silver", "Platinum"),
    }),
  }),
);

export function quickstart(name: string): Model {
  const found = QUICKSTARTS.get(name.toLowerCase());
  if (found) return found;
  const hint = didYouMean(name, QUICKSTARTS.keys()) ?? `There are ${[...QUICKSTARTS.keys()].join(", ")}.`;
  throw new ConnectorError(`There is no quickstart ${name}`, "quickstart", hint);
}
