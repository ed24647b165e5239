import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { lease } from "../../bytes/buffer-pool.ts";
import { RequestError } from "../../engine/errors.ts";
import { HTTP_ERROR } from "../error-replies.ts";

export type ReplyHeaders = Readonly<Record<string, string>>;

/** What the guards and the route table need to know of a request. */
export type RequestHead = Readonly<{
  method: string;
  /** Still percent-encoded. */
  path: string;
  search: string;
  host: string | undefined;
  headers: IncomingHttpHeaders;
}>;

export function headOf({ method = "", url = "", headers }: IncomingMessage | Http2ServerRequest): RequestHead {
  // Some clients send a whole URL as the request's target.
  const [, path, search] = /^(?:https?:\/\/[^/]*)?([^?]*)\??(.*)$/s.exec(url) as RegExpExecArray;
  return { method, path: path || "/", search, host: (headers[":authority"] as string) ?? headers.host, headers };
}

/** One request and its reply, over either version of HTTP. */
export class Exchange {
  readonly head: RequestHead;
  readonly isHttp2: boolean;
  private readonly response: ServerResponse;
  private readonly leaving = new AbortController();
  private hasEnded = false;
  private sharedHeaders: ReplyHeaders | undefined = undefined;

  /** `upgradeBody` is the body of a request that began as HTTP/1.1. */
  constructor(
    private readonly request: IncomingMessage | Http2ServerRequest,
    response: ServerResponse | Http2ServerResponse,
    private readonly upgradeBody?: Buffer,
  ) {
    this.head = headOf(request);
    this.isHttp2 = request.httpVersionMajor === 2;
    this.response = response as ServerResponse;
    response.on("close", () => this.hasEnded || this.leaving.abort());
  }

  /** Aborted when the client goes away before the reply is complete. */
  get signal(): AbortSignal {
    return this.leaving.signal;
  }

  get hasStarted(): boolean {
    return this.response.headersSent;
  }

  get status(): number {
    return this.response.statusCode;
  }

  /** The request's body as it arrives. Leaving the loop early keeps the reply open. */
  chunks(): AsyncIterable<Buffer> | Iterable<Buffer> {
    return this.upgradeBody ? [this.upgradeBody] : this.request.iterator({ destroyOnReturn: false });
  }

  /** A caller that gets many large bodies may `release` each when it is done. */
  async body(maxBytes: number): Promise<Buffer> {
    if (this.upgradeBody) return this.upgradeBody;
    const length = Number(this.head.headers["content-length"]);
    if (length > maxBytes) throw tooLarge("The request", maxBytes);
    // A short body has come with its head.
    if (length > 0 && this.request.readableLength === length && !this.request.destroyed)
      return this.request.read(length);
    const chunks: Buffer[] = [];
    let size = 0;
    await new Promise<void>((resolve, reject) => {
      this.request.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= maxBytes) chunks.push(chunk);
        else if (size - chunk.length <= maxBytes) reject(tooLarge("The request", maxBytes));
      });
      // `stream.finished` would do, but it is costly beside a lookup by key.
      const request = this.request as IncomingMessage;
      const onClose = (): void => (request.readableEnded ? resolve() : reject(new Error("The request was broken off")));
      if (request.destroyed) onClose();
      request.on("end", resolve).on("error", reject).on("close", onClose);
    });
    this.signal.throwIfAborted();
    if (chunks.length === 1) return chunks[0];
    const body = lease(size);
    chunks.reduce((at, chunk) => at + chunk.copy(body, at), 0);
    return body;
  }

  /** For whatever reply follows. */
  setHeaders(headers: ReplyHeaders): void {
    this.sharedHeaders = this.sharedHeaders ? { ...this.sharedHeaders, ...headers } : headers;
  }

  send(status: number, headers: ReplyHeaders = {}, body: string | Buffer = ""): void {
    if (this.signal.aborted) return;
    this.response.writeHead(status, { ...this.sharedHeaders, ...headers, "content-length": Buffer.byteLength(body) });
    this.end(body);
  }

  sendJson(body: unknown, status = 200): void {
    this.send(status, { "content-type": "application/json" }, JSON.stringify(body));
  }

  /** Begins a reply of unknown length, and sends its headers at once. */
  start(contentType: string): void {
    if (this.signal.aborted) return;
    this.response.writeHead(200, { ...this.sharedHeaders, "content-type": contentType, "x-accel-buffering": "no" });
    if (!this.isHttp2) this.response.flushHeaders();
  }

  /** Resolves when the connection has taken the text, or is gone. Waiting for that is the backpressure. */
  write(text: string): Promise<void> {
    const { signal } = this;
    if (signal.aborted || text === "") return Promise.resolve();
    return new Promise((resolve) => {
      const done = (): void => {
        signal.removeEventListener("abort", done);
        resolve();
      };
      signal.addEventListener("abort", done);
      this.response.write(text, done);
    });
  }

  /** The rest of the request is thrown away, so that a client which is still sending gets to read the reply. */
  end(last: string | Buffer = ""): void {
    if (this.hasEnded || this.signal.aborted) return;
    this.hasEnded = true;
    if (last.length > 0) this.response.end(last);
    else this.response.end();
    this.request.resume();
  }

  /** Breaks off a reply that has begun, so that the client cannot take it for complete. */
  abort(): void {
    if (!this.hasEnded) this.response.destroy(new Error("The reply was broken off"));
  }
}

export function tooLarge(what: string, maxBytes: number): RequestError {
  return new RequestError(HTTP_ERROR.tooLarge, `${what} is larger than ${maxBytes} bytes (freshet.max.request.bytes)`);
}
