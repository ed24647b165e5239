import { expect, test } from "vitest";
import { engineWith, reply } from "./support.ts";

const SCRIPT = `
  CREATE STREAM a (x INT) WITH (KAFKA_TOPIC='a', VALUE_FORMAT='AVRO', PARTITIONS=2);
  CREATE STREAM b AS SELECT x FROM a;
  CREATE OR REPLACE STREAM b AS SELECT x, x AS y FROM a;`;

test.each([
  ["TOPIC a WITH (PARTITIONS=2, REPLICAS=1)", { "@type": "assert_topic", topicName: "a", exists: true }],
  ["NOT EXISTS TOPIC 'A'", { topicName: "A", exists: false }],
  ["SCHEMA SUBJECT 'a-value'", { "@type": "assert_schema", subject: "a-value", id: null, exists: true }],
  ["SCHEMA ID 2", { subject: null, id: 2 }],
  ["SCHEMA SUBJECT 'B-value' ID 1", { id: 1, exists: true }],
  ["NOT EXISTS SCHEMA SUBJECT 'a-value' ID 2", { exists: false }],
])("ASSERT %s holds for what its own script makes", async (assertion, entity) => {
  expect(await reply(await engineWith(""), `${SCRIPT} ASSERT ${assertion};`)).toMatchObject(entity);
});

test.each([
  ["TOPIC c", "Topic c does not exist"],
  ["TOPIC a WITH (PARTITIONS=3)", "Topic a has PARTITIONS=2, not 3"],
  ["NOT EXISTS TOPIC a", "Topic a exists"],
  ["SCHEMA SUBJECT 'a-value' ID 2", "A schema with subject a-value and id 2 does not exist"],
  ["NOT EXISTS SCHEMA ID 1", "A schema with id 1 exists"],
])("ASSERT %s fails", async (assertion, message) => {
  const engine = await engineWith(SCRIPT);
  const failing = engine.execute(`ASSERT ${assertion} TIMEOUT 20 MILLISECONDS;`);
  await expect(failing).rejects.toMatchObject({ code: 41700, message });
});

test("ASSERT waits for its topic, but not for a server that is stopping", async () => {
  const engine = await engineWith("");
  const [soon, never] = ["a", "c"].map((topic) => reply(engine, `ASSERT TOPIC ${topic} TIMEOUT 1 HOUR;`));
  await engine.execute(SCRIPT);
  expect(await soon).toMatchObject({ exists: true });
  await Promise.all([expect(never).rejects.toThrow("The server is stopping"), engine.engine.close()]);
});
