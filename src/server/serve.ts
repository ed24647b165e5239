import type { Engine } from "../engine/engine.ts";
import type { Settings } from "../engine/settings.ts";
import { type Address, addressText } from "../log/kafka/settings.ts";
import { gateFor } from "./access/gate.ts";
import { Api } from "./api.ts";
import { type ListenOptions, listen } from "./transport/listener.ts";

/** `close` leaves the engine open. */
export type Server = Readonly<{ url: string; close(): Promise<void> }>;

export function connectionLimits(settings: Settings): Pick<ListenOptions, "idleTimeoutMs" | "maxRequestBytes"> {
  return {
    idleTimeoutMs: Math.min(settings.number("ksql.idle.connection.timeout.seconds") * 1000, 2 ** 30),
    maxRequestBytes: settings.number("freshet.max.request.bytes"),
  };
}

/** Serves the REST API over an open engine, under that engine's settings. Port 0 takes a free port. */
export async function serve(engine: Engine, address: Address): Promise<Server> {
  const api = new Api(engine, gateFor(engine.settings, [address]));
  const listener = await listen({ ...address, ...connectionLimits(engine.settings) }, api);
  engine.cluster.address = addressText({ ...address, port: listener.port });
  return { url: listener.url, close: () => api.stop().then(listener.close) };
}
