import { expect, test } from "vitest";
import { openRegistry } from "../../src/formats/registry/open-registry.ts";
import { selfSigned } from "../support/certificates.ts";
import { serveRegistry, temporaryRegistry } from "../support/registries.ts";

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
