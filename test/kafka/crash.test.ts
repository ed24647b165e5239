import { test } from "vitest";
import { survivesKills } from "../support/crashes.ts";
import { sharedKafka } from "../support/kafka.ts";

test("counts stay exact on Kafka through kill -9 under load, with the data directory deleted too", () =>
  survivesKills({ "bootstrap.servers": sharedKafka().bootstrapServers, "ksql.service.id": "crash_" }, true));
