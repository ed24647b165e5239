/** URIs as `java.net.URI` reads them. Unlike a browser's parser, it accepts relative ones and normalizes nothing. */
import { isIPv4, isIPv6 } from "node:net";
import { ValueError } from "../../types/value.ts";

/** Parts keep their `%` escapes. */
export type Uri = Readonly<{
  scheme?: string;
  host?: string;
  port?: number;
  path?: string;
  query?: string;
  fragment?: string;
}>;

const ILLEGAL = /[\p{Cc}\p{Z}"<>\\^`{|}]|%(?![\da-fA-F]{2})/u;
const PARTS = /^(?:([^:/?#]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/;
const SCHEME = /^[a-z][a-z\d+.-]*$/i;
const SERVER = /^(?:[^@[\]]*@)?(\[[^\]]*\]|[a-z\d.-]+)(?::(\d*))?$/i;
const BAD_LABEL = /^[.-]|\.[.-]|-\.|-$|\.\d[^.]*\.?$/;
const BRACKET = /[[\]]/;

function isHost(host: string): boolean {
  return host.startsWith("[") ? isIPv6(host.slice(1, -1)) : !BAD_LABEL.test(host) || isIPv4(host);
}

function invalid(): ValueError {
  return new ValueError("the text is not a valid URL");
}

export function parseUri(text: string): Uri {
  const parts = ILLEGAL.test(text) ? null : PARTS.exec(text);
  if (parts === null) throw invalid();
  const [, scheme, authority, path, query, fragment] = parts;
  if ((scheme !== undefined && !SCHEME.test(scheme)) || fragment?.includes("#")) throw invalid();
  const isBare = path === "" && query === undefined;
  if (scheme !== undefined && authority === undefined && !path.startsWith("/")) {
    if (isBare) throw invalid();
    return { scheme, fragment }; // Such as mailto:, which has no parts.
  }
  if (BRACKET.test(path) || (authority === "" && isBare && fragment === undefined)) throw invalid();
  const [, host, port] = SERVER.exec(authority ?? "") ?? [];
  if (host !== undefined && isHost(host) && !(Number(port) >= 2 ** 31)) {
    return { scheme, host, port: port ? Number(port) : undefined, path, query, fragment };
  }
  if (BRACKET.test(authority ?? "")) throw invalid();
  return { scheme, path, query, fragment };
}

/** Decodes `%` escapes as UTF-8; bytes that are not UTF-8 become U+FFFD. */
export function percentDecode(text: string): string {
  if (!text.includes("%")) return text;
  return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll("%", ""), "hex").toString());
}
