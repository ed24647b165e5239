import { expect, test } from "vitest";
import { avroModel } from "../../src/connectors/datagen/avro-model.ts";
import { Dice } from "../../src/connectors/datagen/dice.ts";
import { generate } from "../../src/connectors/datagen/generator.ts";
import { quickstart } from "../../src/connectors/datagen/quickstarts.ts";
import { convertJson, RECORD_DIALECT } from "../../src/formats/json/json-values.ts";
import { jsonText } from "../../src/types/json.ts";
import { createConnector, eventually, openEngine, recordsIn, valuesIn } from "../support/connectors.ts";

const datagen = (name, settings) =>
  createConnector("SOURCE", name, { "connector.class": "DatagenConnector", "max.interval": 0, ...settings });
const rowsOf = (model, count) =>
  Array.from({ length: count }, (_, index) => JSON.parse(jsonText(model.row(new Dice(1, index), 0))));
const recordOf = (type) => JSON.stringify({ type: "record", name: "r", fields: [{ name: "f", type }] });
const steered = (type, args, more = {}) => ({ type, ...more, "arg.properties": args });

test.each([
  ["pageviews", "viewtime userid pageid"],
  ["users", "registertime userid regionid gender"],
  ["users_", "registertime userid regionid gender interests contactinfo"],
  ["orders", "ordertime orderid itemid orderunits address"],
  ["ratings", "rating_id user_id stars route_id rating_time channel message"],
  ["clickstream", "ip userid remote_user time _time request status bytes referrer agent"],
  ["clickstream_codes", "code definition"],
  ["CLICKSTREAM_USERS", "user_id username registered_at first_name last_name city level"],
])("the quickstart %s has ksql-datagen's fields, of the types it declares", (name, fields) => {
  const model = quickstart(name);
  expect(Object.keys(rowsOf(model, 1)[0]).join(" ")).toBe(fields);
  expect(convertJson(model.row(new Dice(1, 0), 0), model.type, RECORD_DIALECT)).not.toContain(null);
});

test("an address in the clickstream keeps its user", () => {
  const rows = rowsOf(quickstart("clickstream"), 500);
  expect(new Set(rows.map(({ ip, userid }) => `${ip} ${userid}`)).size).toBe(new Set(rows.map(({ ip }) => ip)).size);
});

test.each([
  [steered("int", { iteration: { start: 1, restart: 7, step: 2 } }), /^1,3,5,1,3,5/],
  [steered("long", { iteration: { start: 3, restart: 0 } }), /^3,2,1,3/],
  [steered("int", { range: { min: 5, max: 7 } }), /^([56],)+$/],
  [steered("double", { range: { min: 2, max: 3 } }), /^(2\.\d+,)+$/],
  [steered("string", { regex: "[A-C]{2}-(x|y)\\d?" }), /^("[A-C]{2}-[xy]\d?",)+$/],
  [steered("string", { options: ["a", "b"] }), /^("[ab]",)+$/],
  [steered("string", { length: 3, prefix: "<", suffix: ">" }), /^("<[a-z]{3}>",)+$/],
  [steered("boolean", { odds: 1 }), /^(true,)+$/],
  [steered("array", { length: 2 }, { items: { type: "enum", name: "e", symbols: ["Z"] } }), /^(\["Z","Z"\],)+$/],
  [steered("map", { length: 1, keys: { options: ["k"] } }, { values: "boolean" }), /^(\{"k":\w+\},)+$/],
  [
    steered("bytes", { range: { min: 1, max: 9 } }, { logicalType: "decimal", precision: 3, scale: 2 }),
    /^(\d(\.\d\d?)?,)+$/,
  ],
  [["null", steered("int", { options: [4] })], /^(?=.*null)(?=.*4)((null|4),)+$/],
])("follows %j", (type, pattern) => {
  const rows = rowsOf(avroModel(recordOf(type), "schema"), 30);
  expect(rows.map(({ f }) => `${JSON.stringify(f)},`).join("")).toMatch(pattern);
});

test.each([
  [recordOf(steered("int", { rnage: {} })), "arg.properties has no rnage"],
  [recordOf(steered("int", { range: { min: 2, max: 1 } })), "min must be below its max"],
  [recordOf(steered("string", { regex: "(a{9999}){9999}" })), "would take more than"],
  [recordOf(steered("string", { regex: "(" })), "Invalid regular expression"],
  [recordOf(["null", "r"]), "contains itself"],
  ['"int"', "must be a record"],
])("refuses the schema %s", (schema, message) => {
  expect(() => avroModel(schema, "schema")).toThrow(message);
});

test("spaces records by random pauses up to the longest interval", async () => {
  const plan = { model: quickstart("users"), topic: "t", keyField: undefined, seed: 1, iterations: 30 };
  const times = [];
  for await (const batch of generate({ ...plan, maxIntervalMs: 20, minIntervalMs: 2 }, 0, new AbortController().signal))
    times.push(...batch.map(({ timestamp }) => timestamp));
  expect(times).toHaveLength(30);
  expect(times[29] - times[0]).toBeGreaterThan(200);
  expect(times[29]).toBeLessThanOrEqual(Date.now());
});

test.each(["JSON", "AVRO", "PROTOBUF", "DELIMITED"])("feeds a join of a stream and a table in %s", async (format) => {
  const test = await openEngine();
  await test.execute(`
    CREATE STREAM views (viewtime BIGINT, userid STRING, pageid STRING) WITH (kafka_topic='views', value_format='${format}', partitions=2);
    CREATE TABLE users (id STRING PRIMARY KEY, regionid STRING) WITH (kafka_topic='users', value_format='${format}', partitions=2);
    ${datagen("u", { quickstart: "users", "kafka.topic": "users", iterations: 200, "random.seed": 1 })}`);
  await eventually(() => valuesIn(test, "users")).toHaveLength(200);
  await test.execute(`${datagen("v", { quickstart: "pageviews", "kafka.topic": "views", iterations: 50 })}
    CREATE TABLE counts AS SELECT regionid, COUNT(*) AS n FROM views JOIN users ON userid = id GROUP BY regionid;`);
  await eventually(() => test.rows("SELECT SUM(n) FROM counts WHERE regionid LIKE 'Region_%';")).toEqual([[50]]);
});

test("registers its schema, from which a stream then takes its columns", async () => {
  const test = await openEngine();
  const avro = { "value.converter": "io.confluent.connect.avro.AvroConverter" };
  await test.execute(datagen("o", { quickstart: "orders", "kafka.topic": "orders", iterations: 2, ...avro }));
  await eventually(() => valuesIn(test, "orders")).toHaveLength(2);
  await test.execute("CREATE STREAM orders (k INT KEY) WITH (kafka_topic='orders', value_format='AVRO');");
  expect(await test.rows("SELECT k, orderid, address->zipcode >= 10000 FROM orders;")).toEqual([
    [0, 0, true],
    [1, 1, true],
  ]);
});

test("goes on counting after a restart and a replacement, and starts over after a drop", async () => {
  const test = await openEngine();
  const orders = (iterations) => datagen("o", { quickstart: "orders", "kafka.topic": "orders", iterations });
  const keys = async () => (await recordsIn(test.engine.resources.log, "orders")).map(({ key }) => key.readInt32BE());
  await test.execute(orders(2));
  await eventually(keys).toEqual([0, 1]);
  await test.engine.close();
  await test.start();
  await test.execute(orders(4).replace("CREATE", "CREATE OR REPLACE"));
  await eventually(keys).toEqual([0, 1, 2, 3]);
  await test.execute(`DROP CONNECTOR o; ${orders(1)}`);
  await eventually(keys).toEqual([0, 1, 2, 3, 0]);
  expect(await test.engine.resources.log.listGroups()).toHaveLength(1);
});
