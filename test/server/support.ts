/** A server in this process, and clients that show the bytes of each reply. */
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request as http1Request } from "node:http";
import { connect } from "node:http2";
import { createConnection } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { onTestFinished } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { serve } from "../../src/server/serve.ts";

export const V1 = "application/vnd.ksql.v1+json";
export const DELIMITED = "application/vnd.ksqlapi.delimited.v1";
export const FRUIT = "CREATE STREAM fruit (id STRING KEY, qty BIGINT) WITH (KAFKA_TOPIC='fruit', VALUE_FORMAT='JSON');";
export const STOCK =
  "CREATE TABLE stock (id STRING PRIMARY KEY, qty BIGINT) WITH (KAFKA_TOPIC='stock', VALUE_FORMAT='JSON');";

type Headers = Record<string, string>;

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "freshet-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function temporaryFile(name: string, text: string) {
  const path = join(temporaryDirectory(), name);
  writeFileSync(path, text);
  return path;
}

/** Nothing is read until it is asked for, so a reply that is left alone is a slow client. */
function replyOf(stream: Readable, status: number, headers: Record<string, unknown>, abort: () => void) {
  const chunks = stream.setEncoding("utf8").iterator({ destroyOnReturn: false });
  let text = "";
  const until = async (isEnough: () => boolean) => {
    while (!isEnough()) {
      const { value, done } = await chunks.next();
      if (done) break;
      text += value;
    }
    return text;
  };
  return {
    status,
    headers,
    abort,
    text: () => until(() => false),
    json: async () => JSON.parse(await until(() => false)),
    lines: async (count: number) => (await until(() => text.split("\n").length > count)).split("\n").slice(0, count),
  };
}

const textOf = (body: unknown) => (typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));

export function clientOf(url: string) {
  return {
    /** HTTP/1.1: a POST if there is a body. */
    async send(path: string, body?: unknown, headers: Headers = {}, method = body === undefined ? "GET" : "POST") {
      const request = http1Request(url, { path, method, headers, agent: false }).on("error", () => {});
      const [response] = await once(request.end(body === undefined ? undefined : textOf(body)), "response");
      return replyOf(response, response.statusCode, response.headers, () => request.destroy());
    },
    /** HTTP/2 by prior knowledge. With no body, the caller writes to `stream`. */
    http2(path: string, body?: unknown, headers: Headers = {}) {
      const session = connect(url, { maxSessionMemory: 100 }).on("error", () => {});
      onTestFinished(() => session.destroy());
      const stream = session.request({ ":method": "POST", ":path": path, ...headers }).on("error", () => {});
      if (body !== undefined) stream.end(textOf(body));
      const reply = once(stream, "response").then(([head]) =>
        replyOf(stream, head[":status"], head, () => stream.close(8)),
      );
      return Object.assign(reply, { stream });
    },
    /** Sends bytes as they are, and gives all that comes back until the connection closes. */
    async raw(bytes: string | Buffer, { hangsUp = false } = {}) {
      const socket = createConnection(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
      let text = "";
      socket.on("data", (chunk) => (text += chunk))[hangsUp ? "end" : "write"](bytes);
      await new Promise((resolve) => socket.on("close", resolve));
      return text;
    },
  };
}

export async function openEngine(properties: Record<string, string> = {}) {
  const engine = await Engine.open({
    dataDirectory: temporaryDirectory(),
    isThrowaway: true,
    properties: { "num.stream.threads": "0", ...properties },
  });
  onTestFinished(() => engine.close());
  return engine;
}

export async function testServer(script = "", properties: Record<string, string> = {}) {
  const engine = await openEngine(properties);
  await engine.execute(script);
  const server = await serve(engine, { host: "127.0.0.1", port: 0 });
  onTestFinished(() => server.close());
  const client = clientOf(server.url);
  const rows = async (sql: string) =>
    (await (await client.send("/query-stream", { sql }, { accept: "application/json" })).json()).slice(1);
  return { engine, server, url: server.url, ...client, rows };
}
