/**
 * Keeps web pages out. A browser lets any page send a POST or open a WebSocket to any address, and tells the server only
 * the page's origin. A page can also make its own host name resolve to this server, and then looks like one of ours.
 */
import { isIP } from "node:net";
import { RequestError } from "../../engine/errors.ts";
import type { Settings } from "../../engine/settings.ts";
import type { Address } from "../../log/kafka/settings.ts";
import { HTTP_ERROR } from "../error-replies.ts";
import type { ReplyHeaders, RequestHead } from "../transport/exchange.ts";

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

/** A proxy may have ended TLS, so only the browser can tell whether the scheme is the same. */
function isOwnPage(origin: string, { host, headers }: RequestHead): boolean {
  const page = URL.parse(origin);
  if (!page || headers["sec-fetch-site"]?.endsWith("-site")) return false;
  return page.host === URL.parse(`${page.protocol}//${host}`)?.host;
}

export class Origins {
  private readonly allowed: readonly string[];
  private readonly hostNames: readonly string[];
  private readonly isPrivate: boolean;
  private readonly hasLogin: boolean;

  constructor(
    private readonly settings: Settings,
    addresses: readonly Address[],
  ) {
    const advertised = URL.parse(settings.text("ksql.advertised.listener") ?? "")?.hostname ?? [];
    this.allowed = settings
      .list("access.control.allow.origin")
      .map((origin) => origin.replace(/\/$/, "").toLowerCase());
    this.hostNames = [
      "localhost",
      advertised,
      addresses.map(({ host }) => host),
      settings.list("freshet.allowed.hosts"),
    ]
      .flat()
      .map((name) => name.toLowerCase());
    this.isPrivate = addresses.every(({ host }) => isLoopback(host));
    this.hasLogin = settings.word("authentication.method") === "basic";
  }

  /** Gives the CORS headers for a page that is let in from another origin. Throws `RequestError`. */
  check(head: RequestHead): ReplyHeaders | undefined {
    const { origin } = head.headers;
    const isListed = origin !== undefined && this.allowed.includes(origin.toLowerCase());
    const isInvited = isListed || (origin !== undefined && this.allowed.includes("*"));
    // Programs reach a public listener under names that we cannot know. With a login, another name has no password.
    if (this.isPrivate || (origin !== undefined && !isInvited && !this.hasLogin)) this.checkHost(head.host);
    if (origin === undefined || isOwnPage(origin, head)) return undefined;
    if (!isInvited) {
      const remedy = "To allow it, add it to access.control.allow.origin.";
      throw new RequestError(HTTP_ERROR.forbidden, `A web page at ${origin} may not use this server. ${remedy}`);
    }
    return {
      "access-control-allow-origin": isListed ? origin : "*",
      ...(isListed && { "access-control-allow-credentials": "true" }),
      "access-control-allow-methods": this.settings.list("access.control.allow.methods").join(","),
      "access-control-allow-headers": this.settings.list("access.control.allow.headers").join(","),
      vary: "Origin",
    };
  }

  /** An IP address is always safe: only a name can be made to point somewhere else. */
  private checkHost(host = "localhost"): void {
    const name = host.toLowerCase().replace(/:\d*$/, "");
    if (isIP(name.replace(/^\[(.*)\]$/, "$1")) || this.hostNames.includes(name) || this.hostNames.includes("*")) return;
    const remedy = "If that name is this server's, add it to freshet.allowed.hosts.";
    throw new RequestError(HTTP_ERROR.forbidden, `This server does not answer under the name ${name}. ${remedy}`);
  }
}
