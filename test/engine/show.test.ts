import { describe, expect, test } from "vitest";
import { append, engineWith, names, reply, SALES } from "./support.ts";

describe("SHOW", () => {
  test("lists streams and tables by name", async () => {
    const engine = await engineWith(SALES);
    expect(names((await reply(engine, "LIST STREAMS;")).streams)).toEqual(["KSQL_PROCESSING_LOG", "SALES"]);
    expect(await reply(engine, "SHOW TABLES;")).toEqual({
      "@type": "tables",
      statementText: "SHOW TABLES;",
      tables: [
        { type: "TABLE", name: "TOTALS", topic: "TOTALS", keyFormat: "KAFKA", valueFormat: "JSON", isWindowed: false },
      ],
      warnings: [],
    });
    expect(await reply(engine, "SHOW TABLES EXTENDED;")).toMatchObject({
      "@type": "source_descriptions",
      sourceDescriptions: [{ name: "TOTALS", extended: true }],
    });
    expect((await reply(engine, "DESCRIBE TABLES;")).sourceDescriptions).toMatchObject([{ extended: false }]);
  });

  test("hides internal topics unless ALL are asked for, and counts their readers", async () => {
    const engine = await engineWith(SALES, { "ksql.hidden.topics": "default_.*" });
    expect((await reply(engine, "SHOW TOPICS;")).topics).toEqual([
      { name: "TOTALS", replicaInfo: [1, 1] },
      { name: "sales", replicaInfo: [1, 1] },
    ]);
    expect(names((await reply(engine, "SHOW ALL TOPICS;")).topics)).toContain("_freshet-default__command_topic");
    await append(engine, "sales", [
      ["a", "{}", 0],
      ["b", "{}", 1],
    ]);
    await engine.settle();
    expect(await reply(engine, "SHOW TOPICS EXTENDED;")).toMatchObject({
      "@type": "kafka_topics_extended",
      topics: [
        { consumerCount: 0, consumerGroupCount: 0 },
        { consumerCount: 2, consumerGroupCount: 1 },
      ],
    });
  });

  test("gives a query's figures, and its lag while it is paused", async () => {
    const engine = await engineWith(SALES);
    await append(engine, "sales", [
      ["a", '{"fruit":"kiwi","qty":3}'],
      ["b", "{oops"],
      ["c", '{"qty":1}'],
    ]);
    await engine.settle();
    await expect
      .poll(async () => (await reply(engine, "SHOW QUERIES;")).queries)
      .toMatchObject([
        {
          id: "CTAS_TOTALS_1",
          sinks: ["TOTALS"],
          sinkKafkaTopics: ["TOTALS"],
          statusCount: { RUNNING: 1 },
          queryType: "PERSISTENT",
          state: "RUNNING",
          freshet: {
            sources: ["SALES"],
            consumed: 3,
            produced: 1,
            lag: 0,
            drops: { "unreadable-value": 1, "null-key": 1 },
            servers: [{ address: "127.0.0.1:8088", state: "RUNNING", tasks: 4 }],
          },
        },
      ]);
    await engine.execute("PAUSE CTAS_TOTALS_1;");
    await append(engine, "sales", [
      ["a", "{}", 0],
      ["b", "{}", 1],
    ]);
    expect((await reply(engine, "SHOW QUERIES;")).queries).toMatchObject([
      { statusCount: { PAUSED: 1 }, state: "RUNNING", freshet: { state: "PAUSED", lag: 2 } },
    ]);
  });

  test("shows a failing query's error", async () => {
    const engine = await engineWith(`SET 'ksql.fail.on.deserialization.error'='true'; ${SALES}`);
    await append(engine, "sales", [["b", "{oops"]]);
    const errorMessage = expect.stringContaining("unreadable-value");
    await expect
      .poll(async () => (await reply(engine, "SHOW QUERIES EXTENDED;")).queryDescriptions[0])
      .toMatchObject({
        state: "ERROR",
        ksqlHostQueryStatus: { "127.0.0.1:8088": "ERROR" },
        queryErrors: expect.arrayContaining([expect.objectContaining({ errorMessage })]),
        overriddenProperties: { "ksql.fail.on.deserialization.error": "true" },
        freshet: { error: errorMessage, lag: 1 },
      });
  });

  test("lists a push query, with no sink, until it is terminated", async () => {
    const engine = await engineWith(SALES);
    const { id } = await engine.engine.query("SELECT qty FROM sales EMIT CHANGES;");
    expect((await reply(engine, "SHOW QUERIES;")).queries[1]).toMatchObject({ id, queryType: "PUSH", sinks: [] });
    expect((await reply(engine, `TERMINATE ${id}; SHOW QUERIES;`)).queries).toHaveLength(1);
  });

  test("masks secrets, and the value of any setting that it does not know", async () => {
    const engine = await engineWith("", {
      "sasl.jaas.config": 'Login required password="hunter2";',
      "ssl.keystore.key": "hunter2",
      "ksql.schema.registry.basic.auth.user.info": "me:hunter2",
      "ksql.advertised.listener": "http://me:hunter2@localhost:1",
      "some.plugin.code": "hunter2",
    });
    const shown = await reply(engine, "SET 'auto.offset.reset'='earliest'; SHOW PROPERTIES;");
    expect(JSON.stringify([shown, await engine.engine.cluster.servers()])).not.toContain("hunter2");
    expect(shown.properties).toEqual(
      expect.arrayContaining([
        { name: "ksql.streams.auto.offset.reset", scope: "KSQL", value: "earliest", editable: true, level: "QUERY" },
        { name: "ksql.service.id", scope: "KSQL", value: "default_", editable: false, level: "SERVER" },
        expect.objectContaining({ name: "ksql.persistence.default.format.key", value: "KAFKA" }),
        expect.objectContaining({ name: "sasl.jaas.config", value: "[hidden]" }),
      ]),
    );
    expect(shown.overwrittenProperties).toEqual(["ksql.streams.auto.offset.reset"]);
    expect(shown.defaultProperties).toContain("ksql.service.id");
  });

  test("lists types, variables and functions", async () => {
    const engine = await engineWith("CREATE TYPE `__proto__` AS ARRAY<INT>;");
    const integer = { type: "INTEGER", fields: null, memberSchema: null };
    expect(Object.entries((await reply(engine, "SHOW TYPES;")).types)).toEqual([
      ["__proto__", { type: "ARRAY", fields: null, memberSchema: integer }],
    ]);
    expect((await reply(engine, "DEFINE env = 'dev'; SHOW VARIABLES;")).variables).toEqual([
      { name: "env", value: "dev" },
    ]);
    expect((await reply(engine, "SHOW FUNCTIONS;")).functions).toContainEqual(
      expect.objectContaining({ name: "EXPLODE", type: "TABLE" }),
    );
  });
});

describe("DESCRIBE", () => {
  test("gives each column's type and role", async () => {
    const engine = await engineWith(`CREATE STREAM s (k INT KEY, at BIGINT, m MAP<STRING, STRUCT<d DECIMAL(6, 2)>>,
      h BYTES HEADER('trace')) WITH (KAFKA_TOPIC='s', VALUE_FORMAT='JSON', PARTITIONS=3, TIMESTAMP='at');`);
    const plain = (type: string) => ({ type, fields: null, memberSchema: null });
    const decimal = { ...plain("DECIMAL"), parameters: { precision: 6, scale: 2 } };
    const struct = { ...plain("STRUCT"), fields: [{ name: "D", schema: decimal }] };
    const { sourceDescription } = await reply(engine, "DESCRIBE s;");
    expect(sourceDescription.fields).toEqual([
      { name: "K", schema: plain("INTEGER"), type: "KEY" },
      { name: "AT", schema: plain("BIGINT") },
      { name: "M", schema: { ...plain("MAP"), memberSchema: struct } },
      { name: "H", schema: plain("BYTES"), type: "HEADER", headerKey: "trace" },
    ]);
    expect(sourceDescription).toMatchObject({ windowType: null, timestamp: "AT", partitions: 3, statistics: "" });
  });

  test("EXTENDED adds counts, drops and offsets", async () => {
    const engine = await engineWith(SALES);
    await append(engine, "sales", [
      ["a", '{"fruit":"kiwi","qty":3}'],
      ["b", "{oops"],
    ]);
    await engine.settle();
    const described = async (name: string) => (await reply(engine, `DESCRIBE ${name} EXTENDED;`)).sourceDescription;
    await expect
      .poll(() => described("totals"))
      .toMatchObject({
        writeQueries: [{ id: "CTAS_TOTALS_1" }],
        statistics: expect.stringContaining("consumer-total-messages: 2  total-messages: 1  lag: 0"),
        errorStats: "CTAS_TOTALS_1 dropped  unreadable-value: 1",
        clusterStatistics: [{ name: "total-messages", host: "127.0.0.1:8088", value: 1 }],
      });
    const [{ topicSummaries }] = (await described("totals")).queryOffsetSummaries;
    expect(topicSummaries.at(-1)).toEqual({
      kafkaTopic: "sales",
      offsets: [
        { partition: 0, logStartOffset: 0, logEndOffset: 2, consumerOffset: 2 },
        { partition: 1, logStartOffset: 0, logEndOffset: 0, consumerOffset: 0 },
      ],
    });
    expect(await described("sales")).toMatchObject({ readQueries: [{}], sourceConstraints: ["TOTALS"] });
  });

  test("FUNCTION gives each overload", async () => {
    const described = await reply(await engineWith(""), "DESCRIBE FUNCTION len;");
    expect(described).toMatchObject({ "@type": "describe_function", name: "LEN", type: "SCALAR" });
    expect(described.functions[0]).toMatchObject({
      arguments: [{ type: "STRING", isVariadic: false }],
      returnType: "INTEGER",
      argumentTypes: ["STRING"],
    });
  });
});

test.each([
  ["DESCRIBE frsh;", "Did you mean FRESH?"],
  ["DESCRIBE FUNCTION ucsae;", "Did you mean UCASE?"],
  ["EXPLAIN CTAS_TOTAL_1;", "Did you mean CTAS_TOTALS_1?"],
  ["EXPLAIN SELECT nothing FROM fresh;", "NOTHING"],
  ["EXPLAIN DROP STREAM fresh;", "runs no query"],
  ["ASSERT TOPIC sales WITH (PARTITION=1);", "Did you mean PARTITIONS?"],
  ["DELETE FROM fresh;", "FRESH is a stream"],
])("%s stops its script before any of it runs", async (statement, message) => {
  const engine = await engineWith(SALES);
  await expect(engine.execute(`CREATE STREAM fresh AS SELECT * FROM sales; ${statement}`)).rejects.toThrow(message);
  expect(engine.engine.metastore.sources.has("FRESH")).toBe(false);
});
