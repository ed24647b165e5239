import type { Handler, Routes } from "../route.ts";
import { sendFile } from "./files.ts";
import { LOCAL_SERVER, otherServers } from "./servers.ts";

const relay: Handler = async (call) => (await import("./relay.ts")).relay(call);

/** The path at which the console opens a WebSocket for a query, with the server's name. */
export const CONSOLE_QUERY_PATH = /^\/console\/servers\/([\w-]+)\/query$/;

export const consoleRoutes: Routes = {
  "GET /console/servers": ({ exchange, engine }) =>
    exchange.sendJson([LOCAL_SERVER, ...otherServers(engine.settings).keys()]),
  "GET /console/servers/*": relay,
  "POST /console/servers/*": relay,
  "GET /console/*": sendFile,
  // The page's addresses are relative, so it needs the slash.
  "GET /console": ({ exchange }) => exchange.send(307, { location: "console/" }),
};
