import { expect, test } from "vitest";
import { decodePosition, encodePosition } from "../../src/connectors/running/internal-topic.ts";
import { createConnector, eventually, openEngine, stateOf } from "../support/connectors.ts";

const DATAGEN = "io.confluent.kafka.connect.datagen.DatagenConnector";
const USERS = { "connector.class": DATAGEN, quickstart: "users", "kafka.topic": "users", iterations: 1 };
const source = (settings) => createConnector("SOURCE", "c", { ...USERS, ...settings });
const sink = (settings) =>
  createConnector("SINK", "c", {
    "connector.class": "ElasticsearchSink",
    "connection.url": "http://unused.invalid",
    ...settings,
  });

test("gives ksqlDB's replies", async () => {
  const test = await openEngine();
  const [created] = await test.execute(`${source({})}
    CREATE STREAM users (userid STRING) WITH (kafka_topic='users', value_format='JSON');`);
  expect(created).toMatchObject({
    "@type": "connector_info",
    info: { name: "C", type: "source", config: { name: "C", iterations: "1" }, tasks: [{ connector: "C", task: 0 }] },
  });
  await eventually(() => stateOf(test, "c")).toMatchObject({ state: "RUNNING" });
  const again = source({}).replace("CONNECTOR", "CONNECTOR IF NOT EXISTS");
  const script = `SHOW CONNECTORS; SHOW SINK CONNECTORS; DESCRIBE CONNECTOR c; SHOW CONNECTOR PLUGINS; ${again}`;
  expect(await test.execute(script)).toMatchObject([
    { connectors: [{ name: "C", type: "source", className: DATAGEN, state: "RUNNING (1/1 tasks RUNNING)" }] },
    { "@type": "connector_list", connectors: [] },
    { connectorClass: DATAGEN, topics: ["users"], sources: [{ name: "USERS" }], status: { tasks: [{ id: 0 }] } },
    { connectorsPlugins: expect.arrayContaining([expect.objectContaining({ className: DATAGEN, type: "source" })]) },
    { "@type": "warning_entity", message: "Connector C already exists" },
  ]);
  await expect(test.execute(source({}))).rejects.toMatchObject({ code: 40900 });
  expect(await test.execute("DROP CONNECTOR c; DROP CONNECTOR IF EXISTS c; SHOW CONNECTORS;")).toMatchObject([
    { "@type": "drop_connector", connectorName: "C" },
    { "@type": "warning_entity", message: "Connector C does not exist" },
    { connectors: [] },
  ]);
});

test("names what is wrong, and then changes nothing", async () => {
  const test = await openEngine({ "freshet.connectors.env.allowed": "FRESHET_TEST_UNSET" });
  await test.execute("CREATE STREAM clicks (a INT) WITH (kafka_topic='TRANSFORMED_CLICKS', value_format='JSON');");
  const topics = "TRANSFORMED_CLICKS";
  for (const [sql, message] of [
    [source({ "connector.class": "io.debezium.Nope" }), /no class io.debezium.Nope.*ksql.connect.url/s],
    [source({ iteratoins: 3 }), /no setting iteratoins.*Did you mean iterations/s],
    [source({ quickstart: "user" }), /no quickstart user.*Did you mean users/s],
    [source({ "max.interval": "soon" }), /max.interval must be a whole number/],
    [source({ "value.converter": "Xml" }), /no class Xml for value.converter/],
    [source({ transforms: "a", "transforms.a.type": "ValueToKey" }), /transforms.a.fields is missing/],
    [source({ "kafka.topic": "transformed_clicks" }), /only in letter case from TRANSFORMED_CLICKS/],
    [source({ "kafka.topic": "_freshet-default__command_topic" }), /read-only/],
    [source({ "kafka.topic": "${env:FRESHET_TEST_UNSET}" }), /Only a password/],
    [source({}).replace("SOURCE", "SINK"), /is a source/],
    [sink({ topics: "Transformed_clicks" }), /only in letter case from TRANSFORMED_CLICKS/],
    [sink({ topics: "absent" }), /Topic absent does not exist/],
    [sink({ topics: "_freshet-default__command_topic" }), /secrets/],
    [sink({ topics, "connection.password": "${env:HOME}" }), /may not read the environment variable HOME/],
    [sink({ topics, "connection.password": "${env:FRESHET_TEST_UNSET}" }), /FRESHET_TEST_UNSET is not set/],
    [`${source({})} DROP CONNECTOR other;`, /Connector OTHER does not exist/],
    ["DESCRIBE CONNECTOR other;", /Connector OTHER does not exist/],
  ] as const)
    await expect(test.execute(sql), sql).rejects.toThrow(message);
  expect(test.engine.metastore.connectors.size).toBe(0);
  expect(await test.engine.resources.log.describeTopic("users")).toBeUndefined();
});

test("shows no password in an error", async () => {
  const test = await openEngine();
  const good = sink({
    topics: "absent",
    "connection.password": "hunter2",
    "connection.url": "http://me:hunter2@unused.invalid",
  });
  for (const sql of [
    good,
    good.replace("password'=", "password' "),
    good.replace("'absent'", "'absent"),
    good.slice(0, -2),
  ]) {
    const error = await test.execute(sql).catch((caught) => caught);
    expect(error.statementText).toContain("CREATE SINK");
    expect(JSON.stringify([error.message, error])).not.toContain("hunter2");
  }
});

test("spreads a long position over partitions, within what Kafka keeps beside an offset", () => {
  const long = new Map(Array.from({ length: 300 }, (_, index) => [`tåble_${index}_😀`, `["${index}"]`]));
  const chunks = encodePosition("t", long);
  expect(chunks.length).toBeGreaterThan(2);
  expect(Math.max(...chunks.map(({ metadata }) => Buffer.byteLength(metadata)))).toBeLessThan(4096);
  expect(decodePosition(chunks.toReversed())).toEqual(long);
  const short = new Map([["a", "1"]]);
  expect(decodePosition([...encodePosition("t", short), ...chunks.slice(1)])).toEqual(short);
});
