/** The console's built files. */
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { ERROR_CODE, RequestError } from "../../engine/errors.ts";
import type { Call } from "../route.ts";

/** The same from src/ and from dist/. */
const DIRECTORY = new URL("../../../dist/console/", import.meta.url);

/** No name that fits can lead out of the directory. */
const FILE_NAME = /^(assets\/)?[\w-]+\.\w+$/;

const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".md", "text/plain; charset=utf-8"],
  [".svg", "image/svg+xml"],
]);

/** The page loads and reaches only this server, cannot be framed, and can turn no text into markup. */
function policy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
}

export async function sendFile({ exchange, rest }: Call): Promise<void> {
  const name = rest || "index.html";
  const type = FILE_NAME.test(name) ? TYPES.get(extname(name)) : undefined;
  const content = type && (await readFile(new URL(name, DIRECTORY)).catch(() => undefined));
  if (!type || !content) {
    throw new RequestError(
      ERROR_CODE.notFound,
      rest ? "The console has no such file" : "The console is not built: run npm run build",
    );
  }
  const nonce = randomBytes(16).toString("base64");
  const headers = {
    "content-type": type,
    "content-security-policy": policy(nonce),
    // An asset's name holds a hash of its content.
    "cache-control": name.startsWith("assets/") ? "private, max-age=31536000, immutable" : "no-store",
  };
  exchange.send(200, headers, name === "index.html" ? content.toString().replaceAll("FRESHET_NONCE", nonce) : content);
}
