import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readArguments } from "../../src/cli/datagen/arguments.ts";
import { runCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/connectors.ts";
import { execute, pull } from "../support/http.ts";
import { startServer } from "../support/server.ts";

const server = await startServer({ properties: { "num.stream.threads": "0" } });
afterAll(() => server.stop());

const read = (line) => readArguments(new Map(line.split(" ").map((word) => word.split("="))));
const datagen = (line) => runCli(["datagen", ...line.split(" ")], { env: { FRESHET_SERVER: server.url } });

test.each([
  [
    "quickstart=pageviews format=delimited maxInterval=500",
    { topic: "pageviews_kafka_topic_delimited", keyField: "viewtime", maxIntervalMs: 500 },
  ],
  [
    "quickstart=clickstream_users key=city msgRate=50",
    { topic: "webusers_kafka_topic_json", keyField: "city", minIntervalMs: 20 },
  ],
  ["quickstart=users value-format=AVRO iterations=5 nThreads=2", { topic: "users_kafka_topic_avro", iterations: 10 }],
])("reads %s", (line, generation) => {
  expect(read(line).generation).toMatchObject(generation);
});

test.each([
  ["topic=t", "Give quickstart=NAME or schema=FILE"],
  ["quickstart=users format=xml", "format must be json or avro"],
  ["quickstart=users key=id", "no field id"],
  ["quickstart=users timestamp=gender", "must be a long"],
])("refuses %s", (line, message) => {
  expect(() => read(line)).toThrow(message);
});

test("exits with 1 for an unknown argument", async () => {
  expect(await datagen("quickstart=users topik=t")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Did you mean topic?"),
  });
});

test("writes keyed, delimited records through a server, and prints them", async () => {
  await execute(
    server.url,
    `CREATE TABLE codes (id INT PRIMARY KEY, code INT, definition STRING)
    WITH (kafka_topic='codes', value_format='DELIMITED', value_delimiter='TAB', partitions=3);`,
  );
  const { stdout, status } = await datagen(
    "quickstart=clickstream_codes format=delimited valueDelimiter=TAB topic=codes iterations=6",
  );
  expect([status, stdout.trim().split("\n").length]).toEqual([0, 6]);
  expect(await pull(server.url, "SELECT * FROM codes WHERE id = 404;")).toEqual([[404, 404, "Page not found"]]);
});

test.each(["avro", "protobuf"])("writes a custom schema's records as %s, with their own times", async (format) => {
  const schema = join(scratchDirectory(), "ticks.avsc");
  const at = { name: "at", type: { type: "long", "arg.properties": { iteration: { start: 1000, step: 5 } } } };
  writeFileSync(schema, JSON.stringify({ type: "record", name: "tick", fields: [at] }));
  const result = await datagen(
    `schema=${schema} key=at timestamp=at format=${format} key-format=${format} topic=${format} iterations=2 printRows=false`,
  );
  expect(result).toMatchObject({ status: 0, stdout: "" });
  await execute(
    server.url,
    `CREATE STREAM ${format} (${format === "avro" ? "" : "`at` BIGINT KEY, "}at BIGINT) WITH (kafka_topic='${format}', format='${format}');`,
  );
  expect(await pull(server.url, `SELECT ROWTIME, * FROM ${format};`)).toEqual([
    [1000, 1000, 1000],
    [1005, 1005, 1005],
  ]);
});
