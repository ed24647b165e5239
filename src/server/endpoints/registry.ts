/** The built-in schema registry, under Confluent's REST API. */
import { ERROR_CODE, RequestError } from "../../engine/errors.ts";
import { BuiltInRegistry } from "../../formats/registry/built-in-registry.ts";
import { handleRegistryRequest, REGISTRY_CONTENT_TYPE } from "../../formats/registry/rest-api.ts";
import { jsonText } from "../../types/json.ts";
import { jsonObjectOf } from "../request-body.ts";
import { bytesOf, type Call } from "../route.ts";

export async function serveRegistry(call: Call): Promise<void> {
  const { exchange, engine, rest } = call;
  const { registry } = engine.resources.schemas;
  if (!(registry instanceof BuiltInRegistry))
    throw new RequestError(ERROR_CODE.notFound, "The built-in registry is off. See freshet.schema.registry.built.in.");
  const bytes = await bytesOf(call);
  const { status, body } = await handleRegistryRequest(registry, {
    method: exchange.head.method,
    path: `/${rest}`,
    query: new URLSearchParams(exchange.head.search),
    // Our own parser goes first, for its limit on nesting.
    body: bytes.length > 0 ? JSON.parse(jsonText(jsonObjectOf(bytes))) : null,
  });
  exchange.send(status, { "content-type": REGISTRY_CONTENT_TYPE }, Buffer.isBuffer(body) ? body : JSON.stringify(body));
}
