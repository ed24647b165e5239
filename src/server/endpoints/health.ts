/** Whether the server is doing its job. These routes need no login, so they name nothing. */
import { within } from "../../engine/deadline.ts";
import type { Engine } from "../../engine/engine.ts";
import { ERROR_CODE, RequestError } from "../../engine/errors.ts";
import { statusAmong } from "../../engine/inspection/query-status.ts";
import { jsonRoute, type Routes } from "../route.ts";

const PROBE_TIMEOUT_MS = 2000;
const FRESH_MS = 1000;

type Health = Readonly<Record<"metastore" | "kafka" | "commandRunner" | "queries", boolean>>;

const latest = new WeakMap<Engine, { health: Promise<Health>; untilMs: number }>();

async function probe({ commands, resources, cluster }: Engine): Promise<Health> {
  const [offsets, servers] = await Promise.all([
    within(PROBE_TIMEOUT_MS, resources.log.offsets(commands.topic)),
    within(PROBE_TIMEOUT_MS, cluster.servers()),
  ]);
  const own = servers?.slice(0, 1);
  const queries = [...commands.metastore.queries.values()];
  return {
    metastore: !commands.hasSkippedCommand,
    kafka: offsets !== undefined,
    commandRunner: commands.failure === undefined,
    queries: own !== undefined && queries.every((query) => statusAmong(query, own).state !== "ERROR"),
  };
}

/** Callers share one probe, so that asking often puts no load on Kafka. */
function healthOf(engine: Engine): Promise<Health> {
  const known = latest.get(engine);
  if (known && Date.now() < known.untilMs) return known.health;
  const entry = { health: probe(engine), untilMs: Number.POSITIVE_INFINITY };
  latest.set(engine, entry);
  return entry.health.finally(() => (entry.untilMs = Date.now() + FRESH_MS));
}

export const healthRoutes: Routes = {
  "GET /healthcheck": jsonRoute(async ({ engine }) => {
    const checks = Object.entries(await healthOf(engine));
    const details = Object.fromEntries(checks.map(([name, isHealthy]) => [name, { isHealthy }]));
    return { isHealthy: checks.every(([, isHealthy]) => isHealthy), details, serverState: "READY" };
  }),
  "GET /chc/live": jsonRoute(() => ({})),
  "GET /chc/ready": jsonRoute(async ({ engine }) => {
    const { kafka, commandRunner } = await healthOf(engine);
    if (kafka && commandRunner) return {};
    throw new RequestError(ERROR_CODE.notReady, "The command topic cannot be read");
  }),
};
