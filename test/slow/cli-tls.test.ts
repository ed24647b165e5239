import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { hashPassword } from "../../src/server/access/passwords.ts";
import { runCli } from "../support/cli.ts";
import { type RunningServer, startServer } from "../support/server.ts";

const cwd = mkdtempSync(join(tmpdir(), "freshet-cli-tls-"));
let server: RunningServer;

beforeAll(async () => {
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", `${request} -keyout key.pem -out cert.pem`.split(" "), { cwd, stdio: "ignore" });
  execFileSync("openssl", "pkcs12 -export -in cert.pem -inkey key.pem -out keys.p12 -passout pass:store".split(" "), {
    cwd,
  });
  writeFileSync(join(cwd, "users"), `ann: ${await hashPassword("right")},admin\n`);
  writeFileSync(join(cwd, "cli.properties"), "ssl.truststore.location=cert.pem\n");
  server = await startServer({
    listen: null,
    properties: {
      listeners: "https://127.0.0.1:0",
      "ssl.keystore.location": join(cwd, "keys.p12"),
      "ssl.keystore.password": "store",
      "authentication.method": "BASIC",
      "authentication.roles": "admin",
      "freshet.authentication.users.file": join(cwd, "users"),
    },
  });
});

afterAll(async () => {
  await server.stop();
  rmSync(cwd, { recursive: true });
});

it.each([
  ["--ca cert.pem -u ann -p right", 0, /KSQL_PROCESSING_LOG/],
  ["--config-file cli.properties -u ann -p right", 0, /KSQL_PROCESSING_LOG/],
  ["--ca cert.pem -u ann -p wrong", 1, /password is wrong/],
  ["-u ann -p right", 1, /self-signed certificate/],
])("freshet sql %s", async (flags, expectedStatus, expected) => {
  const { stdout, stderr, status } = await runCli(["sql", server.url, ...flags.split(" "), "-e", "SHOW STREAMS"], {
    cwd,
  });
  expect([status, stdout + stderr]).toEqual([expectedStatus, expect.stringMatching(expected)]);
});
