/** Speaks for the console to the configured servers. Nothing of the browser's request goes along but its body. */
import { ConnectionError, ServerError } from "../../client/errors.ts";
import { type Request, Transport } from "../../client/transport.ts";
import type { Engine } from "../../engine/engine.ts";
import { ERROR_CODE, RequestError } from "../../engine/errors.ts";
import { type ErrorBody, errorBody, statusOf } from "../error-replies.ts";
import { bytesOf, type Call } from "../route.ts";
import { CONSOLE_SERVER_PREFIX, otherServers } from "./servers.ts";

const BAD_GATEWAY = 50200;

const transports = new WeakMap<Engine, Map<string, Transport>>();

function transportTo(engine: Engine, name: string): Transport {
  if (!transports.has(engine)) {
    const servers = [...otherServers(engine.settings)];
    transports.set(engine, new Map(servers.map(([known, server]) => [known, new Transport(server.url, server)])));
  }
  const transport = transports.get(engine)?.get(name);
  if (!transport) throw new RequestError(ERROR_CODE.notFound, `The configuration names no server ${name}`);
  return transport;
}

/** The pieces of the other server's reply, once it has begun. */
export function relayed(engine: Engine, name: string, request: Request): Promise<AsyncIterable<string>> {
  return transportTo(engine, name).stream(request);
}

/** Another server's refusal is passed on as it is, unless the browser would take it for a challenge to log in. */
export function failureBody(error: unknown, engine: Engine, name: string): ErrorBody {
  const badGateway = (message: string): ErrorBody => errorBody(new RequestError(BAD_GATEWAY, message));
  if (error instanceof ConnectionError) return badGateway(error.message);
  if (!(error instanceof ServerError)) return errorBody(error, engine.logger);
  const status = statusOf(error.code);
  if (status === 401) return badGateway(`Server ${name} refused the login under ${CONSOLE_SERVER_PREFIX}${name}`);
  if (!(status >= 400 && status < 600)) return badGateway(error.message);
  return { "@type": "generic_error", ...error.body, error_code: error.code, message: error.message };
}

/** Answers `GET NAME/info` and `POST NAME/ksql`. */
export async function relay(call: Call): Promise<void> {
  const { exchange, engine, rest } = call;
  const endpoint = exchange.head.method === "POST" ? "ksql" : "info";
  const [name] = rest.split("/");
  if (rest !== `${name}/${endpoint}`) throw new RequestError(ERROR_CODE.notFound, "Only /ksql and /info are relayed");
  const body = endpoint === "ksql" ? (await bytesOf(call)).toString() : undefined;
  try {
    const pieces = await relayed(engine, name, { path: `/${endpoint}`, body, signal: exchange.signal });
    exchange.start("application/json");
    for await (const piece of pieces) await exchange.write(piece);
    exchange.end();
  } catch (error) {
    if (exchange.hasStarted || exchange.signal.aborted) return exchange.abort();
    const failure = failureBody(error, engine, name);
    exchange.sendJson(failure, statusOf(failure.error_code));
  }
}
