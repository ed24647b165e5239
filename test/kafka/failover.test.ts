import { expect, onTestFinished, test } from "vitest";
import { startCluster } from "../../scripts/kafka/cluster.ts";
import { FencedError } from "../../src/log/log.ts";
import { readRecords } from "../../src/log/records.ts";
import { batchOf, eventually, newGroup, positionAt, uniqueName, valuesIn } from "../log/contract-support.ts";
import { openTestKafkaLog } from "../support/kafka.ts";

test("appends, transactions and readers go on, exactly once, when a broker is killed", async () => {
  const properties = { "broker.session.timeout.ms": 3000, "broker.heartbeat.interval.ms": 500 };
  const cluster = await startCluster({ brokers: 3, properties: { ...properties, "default.replication.factor": 1 } });
  onTestFinished(cluster.stop);
  const log = await openTestKafkaLog({ "bootstrap.servers": cluster.bootstrapServers });
  const partitions = [0, 1, 2];
  const [appended, committed] = [uniqueName(), uniqueName()];
  for (const name of [appended, committed]) {
    await log.createTopic({ name, partitions: 3, replicas: "durable", cleanupPolicy: "delete" });
    expect((await log.describeTopic(name))?.replicas).toBe(3);
  }
  const { input, join } = await newGroup(log);

  const tailed = partitions.map((): string[] => []);
  const reading = new AbortController();
  const tails = partitions.map(async (partition) => {
    for await (const { value } of readRecords(
      log,
      { topic: committed, partition },
      { from: 0, signal: reading.signal },
    )) {
      tailed[partition].push(String(value));
    }
  });

  const progress = { appends: 0, commits: 0, isDone: false };
  const append = async () => {
    for (; !progress.isDone; progress.appends++) {
      await log.append(partitions.map((partition) => batchOf(appended, partition, `${progress.appends}`)));
    }
  };
  const commit = async (): Promise<void> => {
    const member = join();
    try {
      progress.commits = (await member.sync()).positions[0]?.offset ?? 0;
      for (; !progress.isDone; progress.commits++) {
        for (const partition of partitions) member.send(batchOf(committed, partition, `${progress.commits}`));
        await member.commit([positionAt(input, progress.commits + 1)]);
      }
    } catch (error) {
      if (!(error instanceof FencedError)) throw error;
      await member.leave();
      await commit();
    }
  };
  const writing = Promise.all([append(), commit()]);
  const advance = () => {
    const { appends, commits } = progress;
    const hasAdvanced = () => progress.appends > appends + 10 && progress.commits > commits + 10;
    return Promise.race([writing, eventually(hasAdvanced).toBe(true)]);
  };

  await advance();
  await cluster.brokers[0].kill();
  await advance();
  await cluster.brokers[0].start();
  await cluster.brokers[1].kill("SIGTERM");
  await advance();
  progress.isDone = true;
  await writing;

  const upTo = (count: number) => Array.from({ length: count }, (_, index) => `${index}`);
  for (const partition of partitions) expect(await valuesIn(log, appended, partition)).toEqual(upTo(progress.appends));
  await eventually(() => tailed).toEqual(partitions.map(() => upTo(progress.commits)));
  reading.abort();
  await Promise.all(tails);
});
