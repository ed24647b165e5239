import type { ReactNode } from "react";
import { LOCAL_SERVER } from "../../../src/server/console/servers.ts";
import { route } from "../state/route.ts";
import { useStore } from "../state/store.ts";

/** Names any server but the page's own, so that two windows side by side cannot be mistaken for each other. */
export function ServerTag(): ReactNode {
  const { server } = useStore(route);
  return server !== LOCAL_SERVER && <span className="tag server">on {server}</span>;
}

export function ViewTitle({ children }: { children: string }): ReactNode {
  return (
    <h1>
      {children} <ServerTag />
    </h1>
  );
}
