/** The route table. */
import { RequestError } from "../engine/errors.ts";
import { consoleRoutes } from "./console/routes.ts";
import { aboutRoutes } from "./endpoints/about.ts";
import { healthRoutes } from "./endpoints/health.ts";
import { insertRoutes } from "./endpoints/inserts.ts";
import { loadRoutes } from "./endpoints/load.ts";
import { queryRoutes } from "./endpoints/queries.ts";
import { statementRoutes } from "./endpoints/statements.ts";
import { terminateRoutes } from "./endpoints/terminate.ts";
import { HTTP_ERROR } from "./error-replies.ts";
import type { Handler, Routes } from "./route.ts";
import type { RequestHead } from "./transport/exchange.ts";

const registry: Handler = async (call) => (await import("./endpoints/registry.ts")).serveRegistry(call);

/** These run no statement and touch no row, and are served in headless mode too. */
const SUPPORTING: Routes = {
  ...aboutRoutes,
  ...healthRoutes,
  "* /schema-registry": registry,
  "* /schema-registry/*": registry,
};

const INTERACTIVE: Routes = {
  ...statementRoutes,
  ...queryRoutes,
  ...insertRoutes,
  ...loadRoutes,
  ...terminateRoutes,
  ...consoleRoutes,
};

const TABLE = Object.entries({ ...SUPPORTING, ...INTERACTIVE }).map(([name, handler]) => {
  const [method, pattern] = name.split(" ");
  const prefix = pattern.endsWith("*") ? pattern.slice(0, -1) : undefined;
  return { method, pattern, prefix, withSlash: `${pattern}/`, handler, isInteractive: !(name in SUPPORTING) };
});

export type Match = Readonly<{ pattern: string; handler: Handler; isInteractive: boolean; rest: string }>;

/** The first route that fits. Throws if the path is known only under other methods. */
export function findRoute({ method, path }: RequestHead): Match | undefined {
  const atPath = TABLE.filter(({ pattern, prefix, withSlash }) =>
    prefix ? path.startsWith(prefix) : path === pattern || path === withSlash,
  );
  const route = atPath.find((each) => each.method === "*" || each.method === (method === "HEAD" ? "GET" : method));
  if (route) return { ...route, rest: path.slice((route.prefix ?? path).length) };
  if (atPath.length === 0) return undefined;
  throw new RequestError(HTTP_ERROR.wrongMethod, `${atPath[0].pattern} takes ${atPath[0].method}, not ${method}`);
}
