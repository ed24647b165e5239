import { connect } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { declaration, FreshetServer } from "../engines/freshet.ts";
import { views } from "../inputs/page-views.ts";
import { filter, tumbling } from "../queries/page-views.ts";
import { type Figures, megabytes, percentile, rounded } from "../results.ts";
import { createTopic, sizeOf, withTrial } from "../testbed.ts";
import { countRows } from "./embedded.ts";
import type { Measure } from "./measure.ts";
import { writeViews } from "./user-table.ts";

const QUERY_COUNT = 200;
const SETTLE_MS = 2000;

async function idleFigures(server: FreshetServer, seconds: number): Promise<Figures> {
  await sleep(SETTLE_MS);
  const cpuBefore = server.cpuSeconds();
  await sleep(1000 * seconds);
  const { rssBytes, peakRssBytes, anonymousBytes } = server.memory();
  return {
    idleCorePercent: rounded((100 * (server.cpuSeconds() - cpuBefore)) / seconds),
    idleRssMb: megabytes(rssBytes),
    idleAnonymousMb: megabytes(anonymousBytes),
    peakRssMb: megabytes(peakRssBytes),
  };
}

/** From starting the process, on a new data directory, to its answer to a statement. Then what it holds when idle. */
export const startUp: Measure = async function* (testbed) {
  const { runs, seconds, commitMs } = testbed.options;
  for (const log of ["embedded", "kafka"] as const) {
    const timesMs = new Float64Array(runs);
    let idle: Figures = {};
    for (const run of timesMs.keys()) {
      await withTrial(testbed, commitMs[0], async (trial) => {
        const startMs = performance.now();
        const server = await FreshetServer.start(trial, log);
        await server.execute("SHOW STREAMS;");
        timesMs[run] = performance.now() - startMs;
        if (run === 0) idle = await idleFigures(server, seconds);
      });
    }
    yield { log, firstAnswerMs: Math.round(percentile(timesMs.sort(), 50)), ...idle };
  }
};

/** Half are filters and half aggregates. Each has committed a thousand records before it goes idle. */
export const manyQueries: Measure = async function* (testbed) {
  const { log, options } = testbed;
  yield await withTrial(testbed, options.commitMs[0], async (trial) => {
    const topic = await createTopic(trial, `${trial.id}-views`);
    await writeViews(trial, topic, 1000);
    const total = await sizeOf(log, topic);
    const server = await FreshetServer.start(trial);
    await server.execute(declaration(views, topic));
    const startMs = performance.now();
    for (let index = 0; index < QUERY_COUNT; index++) {
      const [kind, { freshet }] = index % 2 === 0 ? ["STREAM", filter] : ["TABLE", tumbling];
      await server.execute(
        `CREATE ${kind} r${index} WITH (KAFKA_TOPIC='${trial.id}-${index}') AS ${freshet} EMIT CHANGES;`,
      );
    }
    const groups = async (): Promise<string[]> => (await log.listGroups()).filter((group) => group.includes(trial.id));
    await server.until("start every query", async () => (await groups()).length >= QUERY_COUNT);
    for (const group of await groups()) {
      await server.until(
        "catch up",
        async () => (await log.committedPositions(group)).reduce((sum, { offset }) => sum + offset, 0) === total,
      );
    }
    const creationSeconds = rounded((performance.now() - startMs) / 1000);
    const { partitions, threads } = options;
    return {
      queries: QUERY_COUNT,
      partitions,
      threads,
      creationSeconds,
      ...(await idleFigures(server, options.seconds)),
    };
  });
};

const ROWS_PER_SECOND = 20;
/** Code that runs ten times a second takes V8 this long to compile. */
const STEADY_AFTER_MS = 120_000;

/** A filter, a join, a windowed aggregate and a total, each reading the one before, while rows trickle in. */
export const idleChain: Measure = async function* (testbed) {
  for (const log of ["embedded", "kafka"] as const) {
    yield await withTrial(testbed, testbed.options.commitMs[0], async (trial) => {
      const server = await FreshetServer.start(trial, log);
      const topic = (name: string): string =>
        `WITH (KAFKA_TOPIC='${trial.id}-${name}', VALUE_FORMAT='JSON', PARTITIONS=1)`;
      await server.execute(`CREATE STREAM sales (shop INT KEY, amount INT) ${topic("sales")};
        CREATE TABLE shops (id INT PRIMARY KEY, city STRING) ${topic("shops")};
        INSERT INTO shops VALUES (0, 'Oslo'), (1, 'Rome');
        CREATE STREAM paid ${topic("paid")} AS SELECT * FROM sales WHERE amount > 0;
        CREATE STREAM placed ${topic("placed")} AS SELECT shop, city, amount FROM paid JOIN shops ON shop = id;
        CREATE TABLE minutes ${topic("minutes")} AS
          SELECT city, SUM(amount) AS total FROM placed WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY city;
        CREATE TABLE busy ${topic("busy")} AS SELECT * FROM minutes WHERE total > 0;`);
      const session = connect(server.url).on("error", () => {});
      const inserts = session.request({ ":method": "POST", ":path": "/inserts-stream" }).on("error", () => {});
      inserts.resume().write('{"target":"sales"}\n');
      let sent = 0;
      const trickle = setInterval(() => inserts.write(`{"shop":${sent++ % 2},"amount":1}\n`), 1000 / ROWS_PER_SECOND);
      try {
        await sleep(1000 * testbed.options.seconds);
        const figures = await idleFigures(server, testbed.options.seconds);
        await sleep(STEADY_AFTER_MS);
        const steadyCorePercent = (await idleFigures(server, 4 * testbed.options.seconds)).idleCorePercent;
        if ((await countRows(server, "SELECT * FROM busy;")) < 2) throw new Error("No rows came through the chain");
        await server.stop();
        return { log, rowsPerSecond: ROWS_PER_SECOND, ...figures, steadyCorePercent };
      } finally {
        clearInterval(trickle);
        session.destroy();
      }
    });
  }
};
