import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { ByteWriter } from "../../src/bytes/byte-writer.ts";
import type { Cell, ColumnUse, Encoding, Format, SchemaMapping } from "../../src/formats/format.ts";
import { BuiltInRegistry } from "../../src/formats/registry/built-in-registry.ts";
import { handleRegistryRequest, REGISTRY_CONTENT_TYPE } from "../../src/formats/registry/rest-api.ts";
import { type RegisteredSchema, SchemaCache } from "../../src/formats/registry/schema-registry.ts";
import { openLog } from "../../src/log/open-log.ts";
import type { Field } from "../../src/types/sql-type.ts";

export const REGISTRY_TOPIC = "_schemas";

/** A built-in registry on a log of its own, both gone when the test ends. */
export async function temporaryRegistry() {
  const directory = mkdtempSync(join(tmpdir(), "freshet-registry-"));
  const log = await openLog({ kind: "embedded", directory, durable: false });
  onTestFinished(async () => {
    await log.close();
    rmSync(directory, { recursive: true });
  });
  return { log, registry: new BuiltInRegistry(log, REGISTRY_TOPIC) };
}

/** Serves a registry on loopback until the test ends. `intercept` may answer first, and returns true if it did. */
export async function serveRegistry(registry: BuiltInRegistry, tls?: ServerOptions) {
  const served = { url: "", requests: 0, intercept: (..._: Parameters<RequestListener>): unknown => false };
  const listener: RequestListener = async (request, response) => {
    served.requests++;
    if (served.intercept(request, response)) return;
    const { pathname: path, searchParams: query } = new URL(String(request.url), served.url);
    const body = JSON.parse((await text(request)) || "null");
    const reply = await handleRegistryRequest(registry, { method: String(request.method), path, query, body });
    response.writeHead(reply.status, { "content-type": REGISTRY_CONTENT_TYPE });
    response.end(Buffer.isBuffer(reply.body) ? reply.body : JSON.stringify(reply.body));
  };
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, "127.0.0.1");
  await once(server, "listening");
  served.url = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return served;
}

export type CodecSetup = Partial<Encoding> & {
  schema?: string | object;
  uses?: ColumnUse[];
  imports?: [string, string][];
};

/** A codec whose schema has id 1. Either the schema or the columns may be left to follow from the other. */
export function schemaCodec(format: Format, { schema: given, uses, imports = [], ...more }: CodecSetup) {
  const mapping = format.schemas as SchemaMapping;
  const head = { format: format.name, options: {}, unwrapped: false, isKey: false, writerSchemaId: 1, ...more };
  const own = typeof given === "object" ? JSON.stringify(given) : given;
  const schema = own ?? mapping.toSchema({ columns: [], ...head }).schema;
  const registered: RegisteredSchema = { id: 1, schemaType: mapping.schemaType, schema, imports };
  const schemas = Object.assign(new SchemaCache(undefined), { get: () => registered });
  const columns: readonly Field[] = more.columns ?? mapping.toColumns(registered, head);
  const encoding = { ...head, columns };
  format.validate(encoding);
  const decoder = format.decoder(encoding, uses ?? columns.map(() => "value"), schemas);
  const encoder = format.encoder(encoding, schemas);
  const row: Cell[] = columns.map(() => null);
  return {
    schema,
    columns,
    inferred: () => mapping.toColumns(registered, head),
    /** Reads a record that has other bytes on both sides of it. */
    read(record: Buffer | null, neighbour = 2) {
      const padding = Buffer.alloc(32, neighbour);
      const bytes = record && Buffer.concat([padding, record, padding]);
      return bytes && decoder(bytes, padding.length, bytes.length - padding.length, row) ? [...row] : null;
    },
    write(cells: readonly Cell[]) {
      const out = new ByteWriter(1);
      return encoder(cells, out) ? out.take() : null;
    },
  };
}

/** A record of schema 1. */
export function framed(payload: Uint8Array | readonly number[] | string): Buffer {
  return Buffer.concat([Buffer.from([0, 0, 0, 0, 1]), Buffer.from(payload as string)]);
}
