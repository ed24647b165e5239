import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { openRegistry } from "../../src/formats/registry/open-registry.ts";
import { serveRegistry, temporaryRegistry } from "../support/registries.ts";

/** A key and its self-signed certificate for loopback, in one PEM text. */
function selfSigned() {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=registry";
  return execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    encoding: "utf8",
    stdio: "pipe",
  });
}

test("the registry client verifies the server and presents its own certificate", async () => {
  const [server, client] = [selfSigned(), selfSigned()];
  const { log, registry } = await temporaryRegistry();
  const { url } = await serveRegistry(registry, { key: server, cert: server, ca: client, requestCert: true });
  const register = async (properties: Record<string, string>) => {
    const remote = await openRegistry({ kind: "remote", url, properties }, log);
    return remote?.register("s", { schemaType: "AVRO", schema: '"int"' }).finally(() => remote.close());
  };
  const trust = { "ssl.truststore.certificates": server };
  const identity = { "ssl.keystore.key": client, "ssl.keystore.certificate.chain": client };
  await expect(register(identity)).rejects.toThrow("self-signed certificate");
  await expect(register(trust)).rejects.toMatchObject({ retriable: true });
  expect(await register({ ...trust, ...identity })).toBe(1);
});
