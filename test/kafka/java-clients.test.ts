import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runJava } from "../../scripts/kafka/java.ts";
import { COMPRESSION_TYPES } from "../../src/log/kafka/settings.ts";
import { partitionOf } from "../../src/log/partitioner.ts";
import { batchOf, eventually, newGroup, newTopic, positionAt, recordsIn, valuesIn } from "../log/contract-support.ts";
import { openTestKafkaLog, sharedKafka } from "../support/kafka.ts";

const tool = (name: string, args: string[], input?: string) =>
  runJava(`org.apache.kafka.tools.${name}`, ["--bootstrap-server", sharedKafka().bootstrapServers, ...args], { input });

test.each(["gzip", "snappy", "lz4", "zstd"])("we read Java's %s, and agree on every key's partition", async (codec) => {
  const log = await openTestKafkaLog();
  const topic = await newTopic(log, 6);
  const lines = Array.from({ length: 3000 }, (_, n) => `${"ké".repeat(n % 5)}${n}\t${`value ${n} `.repeat(40)}`);
  const batching = ["--command-property", "batch.size=500000", "--command-property", "linger.ms=500"];
  const options = ["--topic", topic, "--compression-codec", codec, "--reader-property", "parse.key=true", ...batching];
  await tool("ConsoleProducer", options, lines.join("\n"));

  const read = [];
  for (let partition = 0; partition < 6; partition++) {
    const records = await recordsIn(log, topic, partition);
    expect(new Set(records.map(({ key }) => key && partitionOf(key, key.length, 6)))).toEqual(new Set([partition]));
    read.push(...records.map(({ key, value }) => `${key}\t${value}`));
  }
  expect(read.sort()).toEqual(lines.sort());
});

test("we skip Java's aborted transactions, from any offset", async () => {
  const log = await openTestKafkaLog();
  const topic = await newTopic(log);
  await runJava(fileURLToPath(new URL("Transactions.java", import.meta.url)), [sharedKafka().bootstrapServers, topic]);
  const kept = ["00", "01", "02", "03", "10", "11", "12", "13", "last"].map((name) => `kept ${name}`);
  expect(await valuesIn(log, topic)).toEqual(kept);
  expect(await valuesIn(log, topic, 0, 2)).toEqual(kept.slice(1));
});

test("Java reads what we commit in every compression, and nothing that we abort", async () => {
  const log = await openTestKafkaLog();
  const { input, output, join } = await newGroup(log);
  const expected = [];
  for (const codec of COMPRESSION_TYPES) {
    const member = join({}, await openTestKafkaLog({ "compression.type": codec }));
    await member.sync();
    const values = Array.from({ length: 2000 }, (_, n) => `${codec} ${n} `.repeat(15));
    expected.push(...values);
    member.send(batchOf(output, 0, ...values));
    const [{ offset }] = await member.commit([positionAt(input, 1)]);
    member.send(batchOf(output, 0, "aborted"));
    await eventually(async () => (await log.offsets(output))[0].end).toBe(offset + 2);
    await member.leave();
  }
  await log.append([batchOf(output, 0, "appended")]);
  expected.push("appended");

  const range = ["--partition", "0", "--offset", "earliest", "--max-messages", `${expected.length}`];
  const text = await tool("consumer.ConsoleConsumer", [
    "--topic",
    output,
    "--isolation-level",
    "read_committed",
    ...range,
  ]);
  expect(text.split("\n").slice(-expected.length - 1, -1)).toEqual(expected);
  expect(await valuesIn(log, output)).toEqual(expected);
});

test("Kafka's own tool shows our group's lag and owner", async () => {
  const log = await openTestKafkaLog();
  const { groupId, input, join } = await newGroup(log);
  await log.append([batchOf(input, 0, "a", "b", "c")]);
  const member = join({ serverId: "north" });
  await member.sync();
  await member.commit([positionAt(input, 1)]);
  const text = await tool("consumer.group.ConsumerGroupCommand", ["--describe", "--group", groupId]);
  expect(text).toMatch(new RegExp(`${input} +0 +1 +3 +2 +north:0`));
});
