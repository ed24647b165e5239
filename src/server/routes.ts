/** The route table. */
import { RequestError } from "../engine/errors.ts";
import { aboutRoutes } from "./endpoints/about.ts";
import { insertRoutes } from "./endpoints/inserts.ts";
import { loadRoutes } from "./endpoints/load.ts";
import { queryRoutes } from "./endpoints/queries.ts";
import { statementRoutes } from "./endpoints/statements.ts";
import { HTTP_ERROR } from "./error-replies.ts";
import type { Handler, Routes } from "./route.ts";
import type { RequestHead } from "./transport/exchange.ts";

/** These are served in headless mode too. */
const MONITORING: Routes = { ...aboutRoutes };

const INTERACTIVE: Routes = { ...statementRoutes, ...queryRoutes, ...insertRoutes, ...loadRoutes };

const TABLE = Object.entries({ ...MONITORING, ...INTERACTIVE }).map(([name, handler]) => {
  const [method, pattern] = name.split(" ");
  const prefix = pattern.endsWith("*") ? pattern.slice(0, -1) : undefined;
  return { method, pattern, prefix, handler, isInteractive: !(name in MONITORING) };
});

export type Match = Readonly<{ pattern: string; handler: Handler; isInteractive: boolean; rest: string }>;

/** The first route that fits. Throws if the path is known only under other methods. */
export function findRoute({ method, path }: RequestHead): Match | undefined {
  const atPath = TABLE.filter(({ pattern, prefix }) =>
    prefix ? path.startsWith(prefix) : path === pattern || path === `${pattern}/`,
  );
  const route = atPath.find((each) => each.method === "*" || each.method === (method === "HEAD" ? "GET" : method));
  if (route) return { ...route, rest: path.slice((route.prefix ?? path).length) };
  if (atPath.length === 0) return undefined;
  throw new RequestError(HTTP_ERROR.wrongMethod, `${atPath[0].pattern} takes ${atPath[0].method}, not ${method}`);
}
