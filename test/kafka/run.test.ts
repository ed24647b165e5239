import { expect, it } from "vitest";
import { runCli } from "../support/cli.ts";
import { sharedKafka } from "../support/kafka.ts";

it("freshet run leaves its topics and catalog on Kafka for the next run", async () => {
  const flags = [
    "--bootstrap-servers",
    sharedKafka().bootstrapServers,
    "--property",
    "ksql.service.id=run_",
    "--output",
    "csv",
  ];
  const first = await runCli(["run", "-", ...flags], {
    input: `CREATE STREAM run_in (k STRING KEY, n INT) WITH (kafka_topic='run_in', value_format='JSON', partitions=1);
      CREATE TABLE run_sums AS SELECT k, SUM(n) AS total FROM run_in GROUP BY k;
      INSERT INTO run_in VALUES ('a', 2);`,
  });
  expect(first).toMatchObject({ status: 0 });
  const second = await runCli(["run", "-", ...flags], {
    input: "INSERT INTO run_in VALUES ('a', 3); SELECT * FROM run_sums;",
  });
  expect(second).toMatchObject({ stdout: "K,TOTAL\na,5\n", status: 0 });
});
