/** Confluent's Schema Registry REST API over the built-in registry. */
import { z } from "zod";
import { serializedForm } from "../protobuf/protobuf-dialect.ts";
import type { BuiltInRegistry } from "./built-in-registry.ts";
import { COMPATIBILITY_LEVELS, DIALECTS } from "./compatibility.ts";
import { REFUSAL, RegistryRefusal, type RegistryState, type SubjectVersion } from "./registry-state.ts";
import { type RegisteredSchema, RegistryError, type Schema } from "./schema-registry.ts";

export const REGISTRY_CONTENT_TYPE = "application/vnd.schemaregistry.v1+json";

/** `path` lies below the mount point and is still percent-encoded. `body` is parsed JSON. */
export type RegistryRequest = Readonly<{ method: string; path: string; query: URLSearchParams; body: unknown }>;

/** `body` is to be sent as JSON, unless it is a Buffer, which is sent as it is. */
export type RegistryReply = Readonly<{ status: number; body: unknown }>;

/** `parts` are the path's segments that stand at the route's stars. */
type Call = RegistryRequest & Readonly<{ registry: BuiltInRegistry; parts: readonly string[] }>;

type Handler = (call: Call) => unknown;

const SCHEMA_BODY = z.object({
  schema: z.string(),
  schemaType: z.enum(["AVRO", "PROTOBUF", "JSON"]).nullish(),
  references: z.array(z.object({ name: z.string(), subject: z.string(), version: z.int() })).nullish(),
  ruleSet: z.null("rules are not supported").optional(),
});

const LEVEL_BODY = z.object({ compatibility: z.string().toUpperCase().pipe(z.enum(COMPATIBILITY_LEVELS)) });

function schemaIn({ body }: Call): Schema {
  const { data, error } = SCHEMA_BODY.safeParse(body);
  if (data) return { schemaType: data.schemaType ?? "AVRO", schema: data.schema, references: data.references ?? [] };
  throw new RegistryRefusal(REFUSAL.invalidSchema, `Invalid schema: ${z.prettifyError(error)}`);
}

function versionIn(text: string): number {
  if (text === "latest" || text === "-1") return -1;
  if (/^[1-9]\d{0,9}$/.test(text)) return Number(text);
  throw new RegistryRefusal(REFUSAL.invalidVersion, 'A version is a positive integer or "latest"');
}

const flag = ({ query }: Call, name: string): boolean => query.get(name)?.toLowerCase() === "true";

function schemaBody(stored: RegisteredSchema, { query }: Call): Schema {
  const { schemaType, schema, references } = stored;
  const isSerialized = schemaType === "PROTOBUF" && query.get("format") === "serialized";
  return { schemaType, schema: isSerialized ? serializedForm(stored) : schema, references };
}

function versionBody(state: RegistryState, { subject, version, id }: SubjectVersion, call: Call): object {
  return { subject, version, id, ...schemaBody(state.schema(id), call) };
}

function namedVersion(state: RegistryState, call: Call): SubjectVersion {
  return state.version(call.parts[0], versionIn(call.parts[1]), flag(call, "deleted"));
}

function listedVersions(state: RegistryState, call: Call): SubjectVersion[] {
  const prefix = call.query.get("subjectPrefix")?.replace(/^:\*:/, "") ?? "";
  return state.allVersions(flag(call, "deleted")).filter(({ subject }) => subject.startsWith(prefix));
}

function versionsWithId(state: RegistryState, call: Call): SubjectVersion[] {
  const { id } = state.schema(Number(call.parts[0]));
  return listedVersions(state, call).filter((entry) => entry.id === id);
}

const subjectsOf = (versions: SubjectVersion[]): string[] => [...new Set(versions.map(({ subject }) => subject))];

function reading(view: (state: RegistryState, call: Call) => unknown): Handler {
  return (call) => call.registry.read((state) => view(state, call));
}

function listSchemas(state: RegistryState, call: Call): object[] {
  const all = listedVersions(state, call);
  const listed = all.filter(({ subject }, index) => !flag(call, "latestOnly") || all[index + 1]?.subject !== subject);
  const offset = Number(call.query.get("offset"));
  const limit = Number(call.query.get("limit") ?? -1);
  return listed.slice(offset, limit < 0 ? undefined : offset + limit).map((entry) => versionBody(state, entry, call));
}

async function lookUp(call: Call): Promise<object> {
  const found = await call.registry.lookUp(call.parts[0], schemaIn(call), flag(call, "deleted"));
  return call.registry.read((state) => versionBody(state, found, call));
}

async function register(call: Call): Promise<object> {
  const id = await call.registry.register(call.parts[0], schemaIn(call));
  return call.registry.read((state) => {
    const entry = state.versions(call.parts[0]).find((version) => version.id === id);
    return entry ? versionBody(state, entry, call) : { id };
  });
}

async function testCompatibility(call: Call): Promise<object> {
  const [subject, version] = call.parts;
  const messages = await call.registry.incompatibilities(
    subject,
    schemaIn(call),
    version ? versionIn(version) : undefined,
  );
  return { is_compatible: messages.length === 0, ...(flag(call, "verbose") && { messages }) };
}

const getLevel = reading((state, call) => {
  const [subject = null] = call.parts;
  if (subject !== null && !state.levels.has(subject) && !flag(call, "defaultToGlobal")) {
    throw new RegistryRefusal(REFUSAL.levelNotSet, `Subject '${subject}' has no compatibility level of its own`);
  }
  return { compatibilityLevel: state.level(subject) };
});

async function setLevel({ registry, parts, body }: Call): Promise<object> {
  const { data } = LEVEL_BODY.safeParse(body);
  if (!data)
    throw new RegistryRefusal(REFUSAL.invalidLevel, `compatibility is one of ${COMPATIBILITY_LEVELS.join(", ")}`);
  await registry.configure(parts[0] ?? null, data.compatibility);
  return data;
}

async function resetLevel({ registry, parts }: Call): Promise<object> {
  return { compatibilityLevel: await registry.configure(parts[0] ?? null, null) };
}

const ROUTES: Readonly<Record<string, Handler>> = {
  "GET /": () => ({}),
  "GET /contexts": () => ["."],
  "GET /mode": () => ({ mode: "READWRITE" }),
  "GET /mode/*": () => ({ mode: "READWRITE" }),
  "GET /schemas": reading(listSchemas),
  "GET /schemas/types": () => Object.keys(DIALECTS),
  "GET /schemas/ids/*": reading((state, call) => schemaBody(state.schema(Number(call.parts[0])), call)),
  "GET /schemas/ids/*/schema": reading((state, call) => Buffer.from(state.schema(Number(call.parts[0])).schema)),
  "GET /schemas/ids/*/subjects": reading((state, call) => subjectsOf(versionsWithId(state, call))),
  "GET /schemas/ids/*/versions": reading((state, call) =>
    versionsWithId(state, call).map(({ subject, version }) => ({ subject, version })),
  ),
  "GET /subjects": reading((state, call) => subjectsOf(listedVersions(state, call))),
  "POST /subjects/*": lookUp,
  "DELETE /subjects/*": (call) => call.registry.deleteVersions(call.parts[0], undefined, flag(call, "permanent")),
  "GET /subjects/*/versions": reading((state, call) =>
    state.existingVersions(call.parts[0], flag(call, "deleted")).map(({ version }) => version),
  ),
  "POST /subjects/*/versions": register,
  "GET /subjects/*/versions/*": reading((state, call) => versionBody(state, namedVersion(state, call), call)),
  "DELETE /subjects/*/versions/*": async (call) =>
    (await call.registry.deleteVersions(call.parts[0], versionIn(call.parts[1]), flag(call, "permanent")))[0],
  "GET /subjects/*/versions/*/schema": reading((state, call) =>
    Buffer.from(state.schema(namedVersion(state, call).id).schema),
  ),
  "GET /subjects/*/versions/*/referencedby": reading((state, call) =>
    state.referrers(call.parts[0], [namedVersion(state, call).version]),
  ),
  "POST /compatibility/subjects/*/versions": testCompatibility,
  "POST /compatibility/subjects/*/versions/*": testCompatibility,
  "GET /config": getLevel,
  "GET /config/*": getLevel,
  "PUT /config": setLevel,
  "PUT /config/*": setLevel,
  "DELETE /config": resetLevel,
  "DELETE /config/*": resetLevel,
};

const MATCHERS = Object.entries(ROUTES).map(([route, handler]) => ({
  pattern: new RegExp(`^${route.replace(/\/$/, "").replaceAll("*", "([^/]+)")}/?$`),
  handler,
}));

function failure(code: number, message: string): RegistryReply {
  return { status: Number(String(code).slice(0, 3)), body: { error_code: code, message } };
}

export async function handleRegistryRequest(
  registry: BuiltInRegistry,
  request: RegistryRequest,
): Promise<RegistryReply> {
  try {
    for (const { pattern, handler } of MATCHERS) {
      const parts = pattern.exec(`${request.method} ${request.path}`)?.slice(1).map(decodeURIComponent);
      if (parts) return { status: 200, body: await handler({ ...request, registry, parts }) };
    }
    return failure(404, "HTTP 404 Not Found");
  } catch (error) {
    if (error instanceof URIError) return failure(400, "The path is not validly percent-encoded");
    if (!(error instanceof RegistryError)) throw error;
    return failure(error instanceof RegistryRefusal ? error.code : 50001, error.message);
  }
}
