import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Log } from "../../src/log/log.ts";
import { readRecords } from "../../src/log/records.ts";
import { TestEngine } from "./engine.ts";

type Settings = Record<string, string | number | boolean>;

export function createConnector(type: string, name: string, settings: Settings) {
  const list = Object.entries(settings).map(([key, value]) => `'${key}'='${String(value).replaceAll("'", "''")}'`);
  return `CREATE ${type} CONNECTOR ${name} WITH (${list.join(", ")});`;
}

/** Goes when the test ends. */
export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "freshet-connectors-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Closes when the test ends. */
export async function openEngine(properties: Record<string, string> = {}) {
  const test = await TestEngine.open(properties);
  onTestFinished(() => test.close());
  return test;
}

export const eventually = <Value>(read: () => Value, timeout = 45_000) => expect.poll(read, { timeout, interval: 50 });

export async function recordsIn(log: Log, topic: string) {
  const records = [];
  for (const [partition, { start, stable }] of (await log.offsets(topic)).entries())
    for await (const record of readRecords(log, { topic, partition }, { from: start, to: stable }))
      records.push({ ...record, partition });
  return records;
}

export async function valuesIn({ engine }: TestEngine, topic: string) {
  return (await recordsIn(engine.resources.log, topic)).map(({ value }) => value?.toString() ?? null);
}

/** The connector's `state`, `worker_id` and `trace`. */
export async function stateOf(server: { execute(sql: string): Promise<readonly object[]> }, name: string) {
  const [described] = await server.execute(`DESCRIBE CONNECTOR ${name};`);
  return (described as { status: { connector: { state: string; worker_id: string; trace?: string } } }).status
    .connector;
}

/** Serves on a free loopback port until the test ends. Gives its `host:port`. */
export async function serveHttp(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
