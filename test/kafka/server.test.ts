import { expect, onTestFinished, test } from "vitest";
import { temporaryFile } from "../server/support.ts";
import { pull } from "../support/http.ts";
import { sharedKafka } from "../support/kafka.ts";
import { startServer } from "../support/server.ts";

test("headless servers that start together run their file once, and one request ends them all", async () => {
  const { ports, certificates, password } = sharedKafka();
  const settings = temporaryFile(
    "ksql-server.properties",
    `bootstrap.servers=127.0.0.1:${ports.SASL_SSL}
    ksql.service.id=headless_
    ksql.streams.num.stream.threads=1
    security.protocol=SASL_SSL
    ssl.truststore.location=${certificates}/broker.crt
    sasl.mechanism=SCRAM-SHA-512
    sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\
      username="alice" password="${password}";`,
  );
  const queries = temporaryFile(
    "queries.sql",
    `CREATE STREAM sales (qty INT) WITH (KAFKA_TOPIC='headless-sales', VALUE_FORMAT='JSON', PARTITIONS=1);
    CREATE STREAM copies (qty INT) WITH (KAFKA_TOPIC='headless-copies', VALUE_FORMAT='JSON', PARTITIONS=1);
    INSERT INTO copies SELECT * FROM sales;
    INSERT INTO sales VALUES (7);`,
  );
  const start = async (...args: string[]) => {
    const server = await startServer({ args: [settings, ...args] });
    onTestFinished(async () => void (await server.stop("SIGKILL")));
    return server;
  };
  const servers = await Promise.all([start(), start("--queries-file", queries), start("--queries-file", queries)]);
  const [{ url }] = servers;
  expect(await pull(url, "SELECT * FROM copies;")).toEqual([[7]]);
  await fetch(`${url}/ksql/terminate`, { method: "POST", body: "{}" });
  expect(await Promise.all(servers.map(({ exited }) => exited))).toEqual([0, 0, 0]);
  for (const { output } of servers) expect(output()).not.toContain(password);
});
