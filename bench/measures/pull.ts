/** Lookups over HTTP/1.1 under wrk, beside a bare `node:http` server. */
import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePorts } from "../../scripts/kafka/cluster.ts";
import { EngineProcess } from "../engine-process.ts";
import { FreshetServer } from "../engines/freshet.ts";
import { nodeOf } from "../engines/node.ts";
import { ORDER_COLUMNS, ordersCsv } from "../inputs/orders.ts";
import { type Figures, rounded } from "../results.ts";
import { type Trial, withTrial } from "../testbed.ts";
import { countRows, loadCsv } from "./embedded.ts";
import type { Measure } from "./measure.ts";

const CONNECTIONS = 32;

/** Reads each request to its end, and answers with a row that it has at hand. */
const BARE_SERVER = `require("node:http").createServer((request, response) => {
  request.resume().on("end", () => response.setHeader("content-type", "application/json").end("{}\\n[1]\\n"));
}).listen(process.argv[1], "127.0.0.1")`;

/** `sql` has a `%d` for a random number below `bound`. Any reply without a row ends the run. */
const scriptOf = (sql: string, bound: number): string => `
  request = function()
    return wrk.format("POST", "/query-stream", nil, string.format('{"sql":"${sql}"}', math.random(0, ${bound - 1})))
  end
  response = function(status, headers, body)
    if not body:find("\\n[", 1, true) then io.stderr:write(body); os.exit(1) end
  end`;

async function underLoad(trial: Trial, server: EngineProcess, url: string, script: string): Promise<Figures> {
  const file = join(trial.directory, "load.lua");
  await writeFile(file, script);
  const args = ["-t1", `-c${CONNECTIONS}`, `-d${trial.options.seconds}s`, "--latency", "-s", file, url];
  await promisify(execFile)("wrk", args);
  const before = server.cpuSeconds();
  const { stdout } = await promisify(execFile)("wrk", args);
  const found = (pattern: RegExp): string => pattern.exec(stdout)?.[1] ?? "";
  return {
    requestsPerCpuSecond: Math.round(Number(found(/(\d+) requests in/)) / (server.cpuSeconds() - before)),
    requestsPerSecond: Math.round(Number(found(/Requests\/sec:\s*(\S+)/))),
    p99: found(/^ +99% +(\S+)/m),
  };
}

/** One table has `--keys` keys, and the other one key with as many windows. */
export const pull: Measure = async function* (testbed) {
  const { commitMs, keys } = testbed.options;
  const lookUps = {
    "a key": "SELECT * FROM latest WHERE id = %d;",
    "one window of a key": "SELECT * FROM seconds WHERE shop = 1 AND WINDOWSTART = 19%08d000;",
  };
  const bare = await withTrial(testbed, commitMs[0], async (trial) => {
    const [port] = await freePorts(1);
    const server = new EngineProcess(nodeOf(trial.options), ["-e", BARE_SERVER, `${port}`], trial.directory);
    const url = `http://127.0.0.1:${port}`;
    while (!(await fetch(url).catch(() => undefined))) server.assertRunning();
    return underLoad(trial, server, url, scriptOf(lookUps["a key"], keys));
  });
  yield { lookUp: "bare node:http", ...bare };
  for (const log of ["embedded", "kafka"] as const) {
    yield* await withTrial(testbed, commitMs[0], async (trial) => {
      const server = await FreshetServer.start(trial, log);
      const topic = (name: string): string => `KAFKA_TOPIC='${trial.id}-${name}', VALUE_FORMAT='JSON', PARTITIONS=1`;
      await server.execute(`CREATE STREAM orders (${ORDER_COLUMNS}) WITH (${topic("orders")}, TIMESTAMP='placed');
        CREATE TABLE latest (${ORDER_COLUMNS.replace("KEY", "PRIMARY KEY")}) WITH (${topic("orders")});
        CREATE TABLE seconds WITH (${topic("seconds")}) AS SELECT SIGN(quantity) AS shop, COUNT(*) AS n FROM orders
        WINDOW TUMBLING (SIZE 1 SECOND, RETENTION 1000 DAYS) GROUP BY SIGN(quantity);`);
      await loadCsv(trial, server, "orders", ordersCsv(keys));
      const results: Figures[] = [];
      for (const [lookUp, sql] of Object.entries(lookUps)) {
        await countRows(server, sql.replace(/%\d*d/, "00000000"), true);
        const figures = await underLoad(trial, server, server.url, scriptOf(sql, keys));
        const shareOfBare = rounded(Number(figures.requestsPerCpuSecond) / Number(bare.requestsPerCpuSecond));
        results.push({ lookUp, log, ...figures, shareOfBare });
      }
      await server.stop();
      return results;
    });
  }
};
