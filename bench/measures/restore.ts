import { rm } from "node:fs/promises";
import { dataDirectoryOf, FreshetServer } from "../engines/freshet.ts";
import { rounded } from "../results.ts";
import { sizeOf, withTrial } from "../testbed.ts";
import type { Measure } from "./measure.ts";
import { startUserTable, untilCaughtUp, writeViews } from "./user-table.ts";

/** After a kill, with the data directory deleted: from the server's first answer until every task has committed again. */
export const restore: Measure = async function* (testbed) {
  const { log, options } = testbed;
  yield await withTrial(testbed, options.commitMs[0], async (trial) => {
    const { server: killed, topic, keys } = await startUserTable(trial);
    await killed.stop("SIGKILL");
    await rm(dataDirectoryOf(trial), { recursive: true });
    const changelog = (await log.listTopics()).find(
      ({ name }) => name.includes(trial.id) && name.endsWith("-changelog"),
    );
    if (!changelog) throw new Error("The query has no changelog topic");
    const changelogRecords = await sizeOf(log, changelog.name);
    await writeViews(trial, topic, 1);

    const server = await FreshetServer.start(trial, "kafka", new URL(killed.url).port);
    const [startMs, cpuBefore] = [performance.now(), server.cpuSeconds()];
    await untilCaughtUp(trial, server, topic);
    const wallSeconds = rounded((performance.now() - startMs) / 1000);
    const cpuSeconds = rounded(server.cpuSeconds() - cpuBefore);
    await server.stop();
    return {
      keys,
      changelogRecords,
      wallSeconds,
      cpuSeconds,
      recordsPerSecond: Math.round(changelogRecords / wallSeconds),
    };
  });
};
