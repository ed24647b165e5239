import { expect, onTestFinished, test } from "vitest";
import { RemoteRegistry } from "../../src/formats/registry/remote-registry.ts";
import type { Schema } from "../../src/formats/registry/schema-registry.ts";
import { serveRegistry, temporaryRegistry } from "../support/registries.ts";

const INT: Schema = { schemaType: "AVRO", schema: '"int"' };
const TEXT: Schema = { schemaType: "AVRO", schema: '"string"' };

async function serve() {
  return serveRegistry((await temporaryRegistry()).registry);
}

function connect(url: string, properties: Record<string, string> = {}) {
  const remote = new RemoteRegistry(url, properties);
  onTestFinished(() => remote.close());
  return remote;
}

test("registers, checks, looks up and deletes", async () => {
  const remote = connect((await serve()).url);
  expect([await remote.byId(1), await remote.latest("a b"), await remote.incompatibilities("a b", INT)]).toEqual([
    undefined,
    undefined,
    [],
  ]);
  expect(await remote.register("a b", INT)).toBe(1);
  expect(await remote.latest("a b")).toMatchObject({ id: 1, ...INT });
  expect(await remote.hasVersionWithId("a b", 1)).toBe(true);
  expect([await remote.hasVersionWithId("a", 1), await remote.hasVersionWithId("a b", 2)]).toEqual([false, false]);
  expect(await remote.incompatibilities("a b", TEXT)).toEqual([
    expect.stringContaining("int cannot be read as string"),
  ]);
  await expect(remote.register("a b", TEXT)).rejects.toMatchObject({ retriable: false });
  await remote.deleteSubject("a b");
  await remote.deleteSubject("a b");
  expect(await remote.latest("a b")).toBeUndefined();
});

test("gathers references, dependencies first, and asks for an id only once", async () => {
  const server = await serve();
  const remote = connect(server.url);
  const file = (body: string, needs?: string): Schema => ({
    schemaType: "PROTOBUF",
    schema: `syntax = "proto3"; ${needs ? `import "${needs}.proto";` : ""} ${body}`,
    references: needs ? [{ name: `${needs}.proto`, subject: needs, version: 1 }] : [],
  });
  await remote.register("a", file("message A {}"));
  await remote.register("b", file("message B { A a = 1; }", "a"));
  const id = await remote.register("c", file("message C { B b = 1; }", "b"));
  expect((await remote.byId(id))?.imports.map(([name]) => name)).toEqual(["a.proto", "b.proto"]);
  const before = server.requests;
  await remote.byId(id);
  expect(server.requests).toBe(before);
});

test("logs in by setting or by URL, and keeps the password out of errors", async () => {
  const server = await serve();
  const expected = `Basic ${Buffer.from("ann:p@ss").toString("base64")}`;
  server.intercept = (request, response) => request.headers.authorization !== expected && response.writeHead(401).end();
  expect(await connect(server.url, { "basic.auth.user.info": "ann:p@ss" }).register("s", INT)).toBe(1);
  expect(await connect(server.url.replace("//", "//ann:p%40ss@")).byId(1)).toMatchObject(INT);
  const error = await connect(server.url.replace("//", "//ann:hunter2@"))
    .byId(1)
    .catch((own) => own);
  expect(error).toMatchObject({ retriable: true, message: expect.stringContaining("refused the credentials") });
  expect(error.stack).not.toContain("hunter2");
  expect(() => connect("ann:hunter2@host")).toThrow(/^(?!.*hunter2).*must list URLs/);
});

type Intercept = Awaited<ReturnType<typeof serve>>["intercept"];

test.each<[string, Intercept]>([
  ["a dropped connection", (request) => request.socket.destroy()],
  ["silence", () => true],
  ["a reply that stalls", (_, response) => response.writeHead(200).write("{") || true],
  ["status 503", (_, response) => response.writeHead(503).end('{"error_code":40403}')],
  ["a proxy's 404", (_, response) => response.writeHead(404).end('{"error_code":404}')],
  ["a login page", (_, response) => response.writeHead(200).end("<html>")],
])("takes %s for an outage, never for a missing schema", async (_, intercept) => {
  const { registry } = await temporaryRegistry();
  await registry.register("s", INT);
  const server = await serveRegistry(registry);
  const remote = connect(server.url, { "http.read.timeout.ms": "500" });
  server.intercept = intercept;
  await expect(remote.byId(1)).rejects.toMatchObject({ retriable: true });
  server.intercept = () => false;
  expect(await connect(server.url).byId(1)).toMatchObject(INT);
});

test("moves on to the next URL, and stays with it", async () => {
  const [down, up] = [await serve(), await serve()];
  down.intercept = (request) => request.socket.destroy();
  const remote = connect(`${down.url}, ${up.url}/`);
  await remote.register("s", INT);
  expect([await remote.byId(1), down.requests]).toMatchObject([INT, 1]);
});
