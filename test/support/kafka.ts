import { inject, onTestFinished } from "vitest";
import { openKafkaLog } from "../../src/log/kafka/kafka-log.ts";
import type { SharedKafka } from "./kafka-setup.ts";

/** The broker that all files in test/kafka/ share, so give topics and groups names of their own. */
export const sharedKafka = (): SharedKafka => inject("kafka");

/** A log on the shared broker that closes when the test ends. */
export async function openTestKafkaLog(properties: Record<string, string> = {}) {
  const log = await openKafkaLog({ "bootstrap.servers": sharedKafka().bootstrapServers, ...properties });
  onTestFinished(() => log.close());
  return log;
}
