import type { Client } from "../../client/client.ts";

/** What the shell runs statements on: a server's client, or an engine in this process. */
export type Backend = Pick<Client, "info" | "execute" | "query" | "print" | "close"> &
  Partial<Pick<Client, "url" | "awaitsOwnCommands">>;
