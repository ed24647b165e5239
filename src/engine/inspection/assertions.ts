/** ASSERT TOPIC and ASSERT SCHEMA: each waits until it holds, or its time is up. */
import { setTimeout as sleep } from "node:timers/promises";
import { WithClause } from "../../planner/statements/with-clause.ts";
import type { StatementOf } from "../../sql/ast-statement.ts";
import { ERROR_CODE, RequestError } from "../errors.ts";
import type { World } from "../statements/world.ts";
import type { Inspection } from "./finding.ts";

const POLL_INTERVAL_MS = 100;

/** `objection` says why the assertion does not hold at present, if it does not. */
async function hold(objection: () => Promise<string | undefined>, timeoutMs: number, stop: AbortSignal): Promise<void> {
  const deadlineMs = Date.now() + timeoutMs;
  for (let reason = await objection(); reason !== undefined; reason = await objection()) {
    if (Date.now() >= deadlineMs) throw new RequestError(ERROR_CODE.assertionFailed, reason);
    await sleep(Math.min(POLL_INTERVAL_MS, deadlineMs - Date.now()));
    if (stop.aborted) throw new RequestError(ERROR_CODE.notReady, "The server is stopping");
  }
}

export function assertTopic(statement: StatementOf<"assertTopic">, world: World, stop: AbortSignal): Inspection {
  const { topic, exists, timeoutMs = world.settings.number("ksql.assert.topic.default.timeout.ms") } = statement;
  const { log } = world.resources;
  const clause = new WithClause(statement, ["PARTITIONS", "REPLICAS"]);
  const [partitions, replicas] = [clause.integer("PARTITIONS", 1), clause.integer("REPLICAS", 1)];
  const objection = async (): Promise<string | undefined> => {
    const found = await log.describeTopic(topic);
    if (!exists) return found && `Topic ${topic} exists`;
    if (!found) return `Topic ${topic} does not exist`;
    if (partitions !== undefined && partitions !== found.partitions)
      return `Topic ${topic} has PARTITIONS=${found.partitions}, not ${partitions}`;
    // The embedded log takes any REPLICAS when a topic is created, so the same script must pass here.
    if (replicas !== undefined && replicas !== found.replicas && log.kind === "kafka")
      return `Topic ${topic} has REPLICAS=${found.replicas}, not ${replicas}`;
    return undefined;
  };
  return async () => {
    await hold(objection, timeoutMs, stop);
    return { type: "assert_topic", fields: { topicName: topic, exists } };
  };
}

export function assertSchema(statement: StatementOf<"assertSchema">, world: World, stop: AbortSignal): Inspection {
  const { subject, id, exists, timeoutMs = world.settings.number("ksql.assert.schema.default.timeout.ms") } = statement;
  const { registry } = world;
  const isRegistered = async (): Promise<boolean> => {
    if (subject === undefined) return (await registry.byId(id as number)) !== undefined;
    return id === undefined ? (await registry.latest(subject)) !== undefined : registry.hasVersionWithId(subject, id);
  };
  const named = [subject !== undefined && `subject ${subject}`, id !== undefined && `id ${id}`].filter(Boolean);
  const failure = `A schema with ${named.join(" and ")} ${exists ? "does not exist" : "exists"}`;
  return async () => {
    await hold(async () => ((await isRegistered()) === exists ? undefined : failure), timeoutMs, stop);
    return { type: "assert_schema", fields: { subject: subject ?? null, id: id ?? null, exists } };
  };
}
