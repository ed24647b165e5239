/** Fetches only from the hosts that the server's configuration allows, at every redirect too. */
import { ConnectorError, causeOf } from "../errors.ts";

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** An entry is a host, on the scheme's usual port, or `host:port`. `*.example.com` stands for any host under it. */
export function isAllowed({ protocol, hostname, port }: URL, allowed: readonly string[]): boolean {
  if (protocol !== "http:" && protocol !== "https:") return false;
  const usualPort = protocol === "https:" ? "443" : "80";
  return allowed.some((entry) => {
    const [, host, itsPort = usualPort] = /^(.*?)(?::(\d+))?$/s.exec(entry.toLowerCase()) as RegExpExecArray;
    return (
      itsPort === (port || usualPort) && (host.startsWith("*.") ? hostname.endsWith(host.slice(1)) : hostname === host)
    );
  });
}

export function checkAllowed(url: URL, allowed: readonly string[]): void {
  if (isAllowed(url, allowed)) return;
  const hint = "List it in the server's freshet.connectors.http.allowed.hosts.";
  throw new ConnectorError(`Connectors may not fetch from ${url.protocol}//${url.host}`, "url", hint);
}

/** `ownHeaders` may hold secrets, so they go to the first URL's origin only. */
export type FeedRequest = Readonly<{
  url: URL;
  headers: Readonly<Record<string, string>>;
  ownHeaders: Readonly<Record<string, string>>;
  signal: AbortSignal;
}>;

/** Gives a successful response. */
export async function allowedFetch(request: FeedRequest, allowed: readonly string[]): Promise<Response> {
  let { url } = request;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    checkAllowed(url, allowed);
    const { origin } = url;
    const headers = { ...request.headers, ...(origin === request.url.origin && request.ownHeaders) };
    const response = await fetch(url, { headers, redirect: "manual", signal: request.signal }).catch((error) => {
      throw new ConnectorError(`Cannot reach ${origin}: ${causeOf(error)}`, "url");
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = REDIRECT_STATUSES.includes(response.status) && response.headers.get("location");
    const next = location && URL.parse(location, url.href);
    if (!next) throw new ConnectorError(`${origin} answered with status ${response.status}`, "url");
    url = next;
  }
  throw new ConnectorError(`${request.url.origin} redirects more than ${MAX_REDIRECTS} times`, "url");
}
