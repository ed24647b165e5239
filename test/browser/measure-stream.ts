/** Prints how the console copes with a fast push query: `npx jiti test/browser/measure-stream.ts [rows a second]`. */
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { execute, insert } from "../support/http.ts";
import { startServer } from "../support/server.ts";
import { Console, launchBrowser } from "./support.ts";

const ROWS_PER_SECOND = Number(process.argv[2] ?? 5000);
const BATCHES_PER_SECOND = 20;
const MEASURED_MS = 8000;

const server = await startServer({ properties: { "num.stream.threads": "1" } });
const browser = await launchBrowser();
let isFeeding = true;

async function feed() {
  for (let id = 0, dueMs = performance.now(); isFeeding; dueMs += 1000 / BATCHES_PER_SECOND) {
    await sleep(Math.max(0, dueMs - performance.now()));
    const rows = Array.from({ length: ROWS_PER_SECOND / BATCHES_PER_SECOND }, () => ({
      id: id++,
      shop: `shop-${id % 5}`,
      item: `item-${(id * 7919) % 1000}`,
      amount: ((id * 104_729) % 100_000) / 100,
      address: { city: "Perth", zip: id % 9000 },
    }));
    await insert(server.url, "ORDERS", rows);
  }
}

/** Types in the editor throughout, and takes the time from each key to the frame after it. */
async function measure(ui: Console, view: string) {
  const session = await ui.page.context().newCDPSession(ui.page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const sample = async () => ({
    busySeconds:
      (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")?.value ?? 0,
    rows: Number(/newest of ([\d,]+)/.exec((await ui.status()).join())?.[1].replaceAll(",", "")),
    atMs: performance.now(),
  });
  await ui.write("-- ");
  const delays = await ui.page.evaluateHandle(() => {
    const found: number[] = [];
    document.onkeydown = ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => found.push(performance.now() - timeStamp)));
    return found;
  });
  const first = await sample();
  while (performance.now() - first.atMs < MEASURED_MS) await ui.page.keyboard.press("x", { delay: 130 });
  const last = await sample();
  const seconds = (last.atMs - first.atMs) / 1000;
  const sorted = (await delays.jsonValue()).sort((left, right) => left - right);
  return {
    view,
    "rows/s": Math.round((last.rows - first.rows) / seconds),
    "main thread busy, %": Math.round((100 * (last.busySeconds - first.busySeconds)) / seconds),
    "key to frame, median ms": Math.round(sorted[Math.floor(sorted.length / 2)]),
    "95th percentile": Math.round(sorted[Math.floor(sorted.length * 0.95)]),
  };
}

try {
  await execute(
    server.url,
    `CREATE STREAM orders (id BIGINT, shop STRING, item STRING, amount DOUBLE, address STRUCT<city STRING, zip INT>)
     WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON', PARTITIONS=1);`,
  );
  const ui = await Console.open(browser, server.url);
  await ui.visit("editor");
  await ui.run("SELECT * FROM orders EMIT CHANGES;");
  const feeding = feed();
  await ui.sees("the newest of");
  const figures = [await measure(ui, "table")];
  await ui.sortBy("AMOUNT");
  await ui.page.getByLabel("Filter rows").fill("perth");
  figures.push(await measure(ui, "sorted and filtered"));
  await ui.page.getByLabel("Filter rows").fill("");
  await ui.click("Chart");
  figures.push(await measure(ui, "chart"));
  isFeeding = false;
  await feeding;
  console.table(figures);
  console.log(`Load average: ${loadavg()[0].toFixed(1)}`);
} finally {
  isFeeding = false;
  await browser.close();
  await server.stop();
}
