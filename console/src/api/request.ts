import { LOCAL_SERVER } from "../../../src/server/console/servers.ts";
import type { Span } from "../../../src/sql/sql-error.ts";

export type RequestBody = Readonly<{ ksql: string; streamsProperties?: object; sessionVariables?: object }>;

type ErrorBody = Readonly<{
  message?: string;
  error_code?: number;
  diagnostic?: Span & Readonly<{ message: string; hint?: string }>;
  statementText?: string;
  entities?: readonly unknown[];
}>;

/** The server's refusal, or with no `error_code`, a failure to reach it. */
export class ServerError extends Error {
  constructor(readonly body: ErrorBody) {
    super(body.message);
  }
}

export const unreachable = (): ServerError => new ServerError({ message: "The server cannot be reached." });

function refusalOf(status: number, text: string): ServerError {
  try {
    const body: ErrorBody = JSON.parse(text);
    if (typeof body.message === "string") return new ServerError(body);
  } catch {
    // A proxy's error page, for example.
  }
  return new ServerError({ message: `The server answered with HTTP status ${status}.`, error_code: status * 100 });
}

/** An address under the console's own. A login typed into the page's address is left out, as `fetch` refuses it. */
export function addressOf(path: string): URL {
  return new URL(path, location.origin + location.pathname);
}

export function endpointOf(server: string, endpoint: "ksql" | "info"): URL {
  return addressOf(server === LOCAL_SERVER ? `../${endpoint}` : `servers/${encodeURIComponent(server)}/${endpoint}`);
}

/** Gives the reply's text, or throws a ServerError. */
export async function request(url: URL, body?: RequestBody, signal?: AbortSignal): Promise<string> {
  const headers = { accept: "application/json", "content-type": "application/json" };
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
    const text = await response.text();
    if (!response.ok) throw refusalOf(response.status, text);
    return text;
  } catch (error) {
    throw error instanceof ServerError ? error : unreachable();
  }
}

/** For SQL that the console writes itself, where `${…}` in a name or setting is only text. */
export function literalBody(ksql: string): RequestBody {
  return { ksql, streamsProperties: ksql.includes("${") ? { "ksql.variable.substitution.enable": false } : {} };
}
