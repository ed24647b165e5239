import type { FreshetServer } from "../engines/freshet.ts";
import { seededRandom } from "../inputs/input.ts";
import { type Figures, percentile, rounded } from "../results.ts";
import { withTrial } from "../testbed.ts";
import { whileFlowing } from "./flow.ts";
import { applyLoad, type Call } from "./http-load.ts";
import type { Measure } from "./measure.ts";
import { startUserTable } from "./user-table.ts";

const CONNECTIONS = 8;
const WARM_UP_SECONDS = 2;
const INPUT_PER_SECOND = 10_000;

const BARE: Call = { path: "/info", expected: "KsqlServerInfo" };

function lookUp(user: number): Call {
  const body = JSON.stringify({ sql: `SELECT * FROM totals WHERE userId = 'user-${user}';` });
  return { path: "/query-stream", body, expected: `["user-${user}",` };
}

async function figuresOf(server: FreshetServer, seconds: number, nextCall: () => Call): Promise<Figures> {
  const load = { url: server.url, connections: CONNECTIONS, seconds, nextCall };
  await applyLoad({ ...load, seconds: WARM_UP_SECONDS });
  const cpuBefore = server.cpuSeconds();
  const latencies = await applyLoad(load);
  return {
    route: nextCall().path,
    connections: CONNECTIONS,
    inputRecordsPerSecond: INPUT_PER_SECOND,
    requestsPerSecond: Math.round(latencies.length / seconds),
    p50Ms: rounded(percentile(latencies, 50)),
    p99Ms: rounded(percentile(latencies, 99)),
    serverCores: rounded((server.cpuSeconds() - cpuBefore) / seconds),
  };
}

/** Look-ups of random keys, and a bare route of the same server, while the table is being updated. */
export const pull: Measure = async function* (testbed) {
  const { commitMs, seconds } = testbed.options;
  yield* await withTrial(testbed, commitMs[0], async (trial) => {
    const { server, topic, keys } = await startUserTable(trial);
    const random = seededRandom(keys);
    const nextLookUp = (): Call => lookUp(random(keys));
    const startMs = performance.now();
    await applyLoad({ url: server.url, connections: 1, seconds: 0, nextCall: nextLookUp });
    const firstAnswerSeconds = rounded((performance.now() - startMs) / 1000);
    return whileFlowing(trial, { topic, keys, recordsPerSecond: INPUT_PER_SECOND }, async () => {
      const bare = await figuresOf(server, seconds, () => BARE);
      const byKey = await figuresOf(server, seconds, nextLookUp);
      const shareOfBare = rounded(Number(byKey.requestsPerSecond) / Number(bare.requestsPerSecond));
      await server.stop();
      return [bare, { ...byKey, keys, firstAnswerSeconds, shareOfBare }];
    });
  });
};
