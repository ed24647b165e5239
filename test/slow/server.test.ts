import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { clientOf, FRUIT, temporaryDirectory, temporaryFile } from "../server/support.ts";
import { selfSigned } from "../support/certificates.ts";
import { execute, insert } from "../support/http.ts";
import { startServer } from "../support/server.ts";

async function startWithTls(properties: Record<string, string>) {
  const server = await startServer({ listen: "https://127.0.0.1:0", properties });
  onTestFinished(async () => void (await server.stop()));
  return server.url;
}

const curl = async (...args: string[]) =>
  (await promisify(execFile)("curl", ["-sS", "-w", " %{http_version}", ...args])).stdout;

test("under TLS, ALPN picks the protocol", async () => {
  const ca = selfSigned();
  const [pem, keystore] = [temporaryFile("server.pem", ca), join(temporaryDirectory(), "server.p12")];
  execFileSync("openssl", ["pkcs12", "-export", "-in", pem, "-out", keystore, "-passout", "pass:secret"]);
  const wrong = startWithTls({ "ssl.keystore.location": keystore, "ssl.keystore.password": "hunter2" });
  await expect(wrong).rejects.toThrow(/^(?!.*hunter2).*keystore cannot be opened/s);
  const url = await startWithTls({ "ssl.keystore.location": keystore, "ssl.keystore.password": "secret" });
  expect(await curl("--cacert", pem, "--http2", `${url}/info`)).toMatch(/RUNNING.* 2$/);
  expect(await curl("--cacert", pem, "--http1.1", `${url}/info`)).toMatch(/RUNNING.* 1.1$/);
  await expect(curl(`${url.replace("https", "http")}/info`)).rejects.toThrow("curl");
  const [code] = await once(new WebSocket(`${url.replace("https", "wss")}/ws/query`, { ca }), "close");
  expect(code).toBe(1003);
});

test("a client certificate can be required", async () => {
  const [own, known, stranger] = [0, 1, 2].map(() => temporaryFile("identity.pem", selfSigned()));
  const rules = { "ssl.keystore.location": own, "ssl.client.authentication": "REQUIRED" };
  await expect(startWithTls(rules)).rejects.toThrow("needs ssl.truststore.location");
  const url = `${await startWithTls({ ...rules, "ssl.truststore.location": known })}/info`;
  await expect(curl("--cacert", own, url)).rejects.toThrow("curl");
  await expect(curl("--cacert", own, "--cert", stranger, url)).rejects.toThrow("curl");
  expect(await curl("--cacert", own, "--cert", known, url)).toContain("RUNNING");
});

test("1,000 push queries on one stream each get their rows", async () => {
  const { url, stop } = await startServer();
  onTestFinished(async () => void (await stop()));
  await execute(url, FRUIT);
  const numbers = Array.from({ length: 1000 }, (_, index) => index);
  const sqlOf = (qty: number) => `SELECT qty FROM fruit WHERE qty = ${qty} OR qty = -1 EMIT CHANGES LIMIT 2;`;
  const replies = await Promise.all(numbers.map((qty) => clientOf(url).send("/query-stream", { sql: sqlOf(qty) })));
  await insert(
    url,
    "FRUIT",
    [...numbers, -1].map((qty) => ({ qty })),
  );
  const rows = await Promise.all(replies.map(async (reply) => (await reply.text()).split("\n").slice(1, -1)));
  expect(rows).toEqual(numbers.map((qty) => [`[${qty}]`, "[-1]"]));
});
