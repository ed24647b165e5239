import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { runJava } from "../../scripts/kafka/java.ts";
import { append, engineWith } from "../engine/support.ts";
import { sharedKafka } from "../support/kafka.ts";

test("a query goes on from where a Java consumer's group stopped, and one with state is refused", async () => {
  const { bootstrapServers } = sharedKafka();
  const id = `t${randomUUID().slice(0, 8)}`;
  const server = await engineWith(
    `CREATE STREAM orders (n INT) WITH (KAFKA_TOPIC='${id}', VALUE_FORMAT='DELIMITED', PARTITIONS=2);
     CREATE STREAM earlier (n INT) WITH (KAFKA_TOPIC='${id}-out', VALUE_FORMAT='DELIMITED', PARTITIONS=2);`,
    { "bootstrap.servers": bootstrapServers, "ksql.service.id": id, "ksql.output.topic.name.prefix": `${id}-` },
  );
  const write = (topic: string, numbers: number[]) =>
    append(
      server,
      topic,
      numbers.map((n) => [null, `${n}`, n % 2]),
    );
  await write(id, [1, 2, 3]);
  const consumer = ["--bootstrap-server", bootstrapServers, "--topic", id, "--group", `${id}-old`, "--from-beginning"];
  await runJava("org.apache.kafka.tools.consumer.ConsoleConsumer", [...consumer, "--max-messages", "3"]);
  await write(`${id}-out`, [1, 2, 3]);
  await write(id, [4, 5]);

  const from = (group: string, sql: string) => server.execute(`SET 'freshet.start.from.group'='${group}'; ${sql}`);
  const copy = `CREATE STREAM copy WITH (KAFKA_TOPIC='${id}-out') AS SELECT * FROM orders;`;
  await expect(from(`${id}-typo`, copy)).rejects.toThrow(`${id}-typo has no offsets for topic ${id}`);
  await expect(from(`${id}-old`, "CREATE TABLE t AS SELECT n, COUNT(*) FROM orders GROUP BY n;")).rejects.toThrow(
    "aggregates or joins",
  );
  await from(`${id}-old`, copy);
  await write(id, [6]);
  expect(await server.rows("SELECT n FROM copy ORDER BY n;")).toEqual([[1], [2], [3], [4], [5], [6]]);
});
