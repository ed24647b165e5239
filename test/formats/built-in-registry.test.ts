import { expect, test } from "vitest";
import { BuiltInRegistry } from "../../src/formats/registry/built-in-registry.ts";
import { handleRegistryRequest } from "../../src/formats/registry/rest-api.ts";
import type { Schema } from "../../src/formats/registry/schema-registry.ts";
import { batchesOf } from "../../src/log/records.ts";
import { REGISTRY_TOPIC, temporaryRegistry } from "../support/registries.ts";

const avro = (schema: unknown): Schema => ({ schemaType: "AVRO", schema: JSON.stringify(schema) });
const record = (...fields: object[]) => avro({ type: "record", name: "R", fields });

test("creates its topic at the first write, and gives one schema one id", async () => {
  const { log, registry } = await temporaryRegistry();
  expect([await registry.byId(1), await registry.latest("a"), await log.listTopics()]).toEqual([
    undefined,
    undefined,
    [],
  ]);
  const ids = [
    ["a", "int"],
    ["a", "int"],
    ["b", "int"],
    ["a", "long"],
  ].map(([subject, type]) => registry.register(subject, avro(type)));
  expect(await Promise.all(ids)).toEqual([1, 1, 1, 2]);
  await registry.deleteSubject("a");
  const reopened = new BuiltInRegistry(log, REGISTRY_TOPIC);
  expect([await reopened.latest("a"), (await reopened.byId(2))?.schema]).toEqual([undefined, '"long"']);
});

test("several registries writing at once agree on ids, and only one of two clashing schemas gets in", async () => {
  const { log } = await temporaryRegistry();
  const registries = Array.from({ length: 6 }, () => new BuiltInRegistry(log, REGISTRY_TOPIC));
  const schemas = registries.map((_, size) => avro({ type: "fixed", name: "F", size }));
  const ids = await Promise.all(registries.map((registry, index) => registry.register(`s${index}`, schemas[index])));
  expect(ids.toSorted()).toEqual([1, 2, 3, 4, 5, 6]);
  for (const registry of registries) {
    expect(await Promise.all(ids.map((id) => registry.byId(id)))).toMatchObject(schemas);
  }
  const race = await Promise.allSettled(registries.map((registry, index) => registry.register("one", schemas[index])));
  expect(race.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
});

test("a transitive level checks every version", async () => {
  const { registry } = await temporaryRegistry();
  await registry.register("s", record());
  await registry.register("s", record({ name: "a", type: "int", default: 0 }));
  const required = record({ name: "a", type: "int" });
  expect(await registry.incompatibilities("s", required)).toEqual([]);
  await registry.configure("s", "BACKWARD_TRANSITIVE");
  await expect(registry.register("s", required)).rejects.toMatchObject({
    retriable: false,
    message: expect.stringContaining("version 1: at /a, the field is not in the data and has no default"),
  });
});

test.each([
  ["AVRO", "{", "invalid JSON"],
  ["AVRO", '"Missing"', "not defined"],
  ["AVRO", '["int","int"]', "appears twice"],
  ["PROTOBUF", 'syntax = "proto3"; message M { Missing m = 1; }', "Missing"],
  ["PROTOBUF", "AAAAAAAA", "not valid"],
  ["JSON", '{"type":"text"}', "type must be"],
  ["JSON", JSON.stringify({ title: "x".repeat(1_000_000) }), "larger than"],
] as const)("refuses invalid %s schema %#", async (schemaType, schema, reason) => {
  const { registry } = await temporaryRegistry();
  await expect(registry.register("s", { schemaType, schema })).rejects.toThrow(reason);
});

test("takes a schema under a given id, unless another has it", async () => {
  const { registry } = await temporaryRegistry();
  await registry.registerWithId("a", avro("int"), 40);
  await registry.registerWithId("b", avro("int"), 50);
  expect([await registry.register("a", avro("int")), await registry.register("c", avro("long"))]).toEqual([40, 51]);
  await expect(registry.registerWithId("d", avro("long"), 40)).rejects.toThrow("already belongs");
});

test("stops at an entry of a later version", async () => {
  const { log, registry } = await temporaryRegistry();
  await registry.register("a", avro("int"));
  await log.append(
    batchesOf([{ topic: REGISTRY_TOPIC, partition: 0, key: null, value: Buffer.from('{"version":2}'), timestamp: 0 }]),
  );
  await expect(registry.latest("a")).rejects.toThrow("at offset 1");
});

test("serves Confluent's REST API", async () => {
  const { registry } = await temporaryRegistry();
  const references = [{ name: "R", subject: "a/b", version: 1 }];
  const failed = (code: number) => ({ error_code: code });
  const steps: [request: string, status: number, reply: unknown, body?: unknown][] = [
    ["GET /subjects/a/versions", 404, failed(40401)],
    ["POST /subjects/a%2Fb/versions", 200, { id: 1 }, { schema: record().schema }],
    ["POST /subjects/a%2Fb/versions", 409, failed(409), avro("int")],
    ["POST /subjects/a%2Fb/versions", 422, failed(42201), { schema: 1 }],
    [
      "POST /subjects/a%2Fb",
      200,
      { subject: "a/b", version: 1, id: 1 },
      avro({ fields: [], name: "R", type: "record" }),
    ],
    ["POST /subjects/a%2Fb", 404, failed(40403), avro("int")],
    ["POST /subjects/list/versions", 200, { id: 2 }, { ...avro({ type: "array", items: "R" }), references }],
    ["GET /subjects", 200, ["a/b", "list"]],
    ["GET /schemas?subjectPrefix=li", 200, [{ id: 2 }]],
    ["GET /schemas/types", 200, ["AVRO", "JSON", "PROTOBUF"]],
    ["GET /schemas/ids/2", 200, { references }],
    ["GET /schemas/ids/2/versions", 200, [{ subject: "list", version: 1 }]],
    ["GET /schemas/ids/3", 404, failed(40403)],
    ["GET /subjects/a%2Fb/versions/latest/schema", 200, Buffer.from(record().schema)],
    ["GET /subjects/a%2Fb/versions/1/referencedby", 200, [2]],
    ["GET /subjects/a%2Fb/versions/2", 404, failed(40402)],
    ["GET /subjects/a%2Fb/versions/first", 422, failed(42202)],
    ["DELETE /subjects/a%2Fb", 422, failed(42206)],
    ["POST /compatibility/subjects/list/versions/latest", 200, { is_compatible: false }, avro("int")],
    ["GET /config", 200, { compatibilityLevel: "BACKWARD" }],
    ["GET /config/list", 404, failed(40408)],
    ["PUT /config/list", 422, failed(42203), { compatibility: "SOME" }],
    ["PUT /config/list", 200, { compatibility: "NONE" }, { compatibility: "NONE" }],
    ["POST /subjects/list/versions", 200, { id: 3, version: 2 }, avro("int")],
    ["DELETE /subjects/list/versions/1?permanent=true", 404, failed(40407)],
    ["DELETE /subjects/list/versions/1", 200, 1],
    ["GET /subjects/list/versions", 200, [2]],
    ["GET /subjects/list/versions?deleted=true", 200, [1, 2]],
    ["DELETE /subjects/list", 200, [2]],
    ["DELETE /subjects/list", 404, failed(40404)],
    ["DELETE /subjects/list?permanent=true", 200, [1, 2]],
    ["GET /subjects?deleted=true", 200, ["a/b"]],
    ["GET /subjects/%/versions", 400, failed(400)],
    ["GET /nothing", 404, failed(404)],
  ];
  for (const [request, status, reply, body] of steps) {
    const [method, path, query] = request.split(/[ ?]/);
    const actual = await handleRegistryRequest(registry, { method, path, query: new URLSearchParams(query), body });
    expect(actual, request).toMatchObject({ status, body: reply });
  }
});
