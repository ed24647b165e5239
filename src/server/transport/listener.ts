/** HTTP/1.1, HTTP/2 and WebSocket on one port. Each connection is handed to the server for its protocol. */
import { once } from "node:events";
import { createServer as createHttp1Server, type IncomingMessage } from "node:http";
import { createServer as createHttp2Server, type Http2Session } from "node:http2";
import { type AddressInfo, createServer as createTcpServer, type Socket } from "node:net";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";
import { type Address, addressText } from "../../log/kafka/settings.ts";
import { Exchange } from "./exchange.ts";
import { canUpgrade, HTTP2_PREFACE, readBytes, upgradeToHttp2, withoutUpgrade } from "./h2c-upgrade.ts";

/** How long a new connection may take to say what it speaks. */
const OPENING_TIMEOUT_MS = 60_000;
const FLUSH_TIMEOUT_MS = 1000;
/** Enough to tell HTTP/2's preface from any HTTP/1.1 method. */
const TELLING_BYTES = 4;
const MAX_STREAMS_PER_CONNECTION = 10_000;
/** The protocol's own 64 KiB would make an upload wait for every round trip. */
const WINDOW_BYTES = 2 ** 20;

export type ListenOptions = Address & Readonly<{ tls?: TlsOptions; idleTimeoutMs: number; maxRequestBytes: number }>;

/** Neither function throws. */
export type Handlers = Readonly<{
  request(exchange: Exchange): void;
  webSocket(request: IncomingMessage, socket: Socket): void;
}>;

export type Listener = Readonly<{ url: string; port: number; close(): Promise<void> }>;

async function speaksHttp2(socket: Socket): Promise<boolean> {
  if ("alpnProtocol" in socket) return socket.alpnProtocol === "h2";
  const first = await readBytes(socket, TELLING_BYTES);
  socket.unshift(first);
  return first.equals(HTTP2_PREFACE.subarray(0, TELLING_BYTES));
}

/** `close` lets each connection send what it has. `release` comes last, as it cuts off any that are left. */
type Protocols = Readonly<{ accept(socket: Socket): void; close(): void; release(): void }>;

function protocols(options: ListenOptions, handlers: Handlers): Protocols {
  const http1 = createHttp1Server({ keepAliveTimeout: options.idleTimeoutMs }, (request, response) =>
    handlers.request(new Exchange(request, response)),
  );
  const upgradeBodies = new WeakMap<Http2Session, Buffer>();
  const http2 = createHttp2Server(
    {
      settings: { maxConcurrentStreams: MAX_STREAMS_PER_CONNECTION, initialWindowSize: WINDOW_BYTES },
      maxSessionMemory: 256,
    },
    (request, response) => {
      const session = request.stream.session as Http2Session;
      const body = upgradeBodies.get(session);
      upgradeBodies.delete(session);
      handlers.request(new Exchange(request, response, body));
    },
  );
  http2.on("session", (session) => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  http1.setTimeout(options.idleTimeoutMs);
  http2.setTimeout(options.idleTimeoutMs);
  // This starts Node's checks for requests that arrive too slowly.
  http1.emit("listening");

  /** For each connection, how to close it once what was written has gone out. */
  const closers = new Map<Socket, () => void>();
  const handToHttp2 = (socket: Socket, body?: Buffer): void => {
    if (socket.destroyed) return;
    http2.once("session", (session) => {
      if (body) upgradeBodies.set(session, body);
      closers.set(socket, () => session.close());
    });
    http2.emit("connection", socket);
  };

  const opening = async <Result>(socket: Socket, work: Promise<Result>): Promise<Result> => {
    const timer = setTimeout(() => socket.destroy(), OPENING_TIMEOUT_MS).unref();
    return work.finally(() => clearTimeout(timer));
  };

  http1.on("upgrade", async (request: IncomingMessage, socket: Socket, rest: Buffer) => {
    socket.unshift(rest);
    if (request.headers.upgrade?.toLowerCase() === "websocket") return handlers.webSocket(request, socket);
    if (options.tls || !canUpgrade(request, options.maxRequestBytes)) {
      socket.unshift(withoutUpgrade(request));
      return void http1.emit("connection", socket);
    }
    handToHttp2(socket, await opening(socket, upgradeToHttp2(request, socket)));
  });

  return {
    async accept(socket) {
      socket.on("error", () => socket.destroy()).once("close", () => closers.delete(socket));
      closers.set(socket, () => socket.destroySoon());
      if (await opening(socket, speaksHttp2(socket))) handToHttp2(socket);
      else http1.emit("connection", socket);
    },
    close() {
      for (const close of closers.values()) close();
    },
    release() {
      http1.close();
    },
  };
}

export async function listen(options: ListenOptions, handlers: Handlers): Promise<Listener> {
  const { host, tls } = options;
  const { accept, close, release } = protocols(options, handlers);
  const tcp = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };
  const server = tls
    ? createTlsServer({ ...tcp, ...tls, ALPNProtocols: ["h2", "http/1.1"] }, accept)
    : createTcpServer(tcp, accept);
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  try {
    await once(server.listen({ host, port: options.port, backlog: 4096 }), "listening");
  } catch (error) {
    release();
    const { code, message } = error as NodeJS.ErrnoException;
    const reason = code === "EADDRINUSE" ? "another program is using that port. Choose one with --listen." : message;
    throw new Error(`Cannot listen on ${addressText(options)}: ${reason}`);
  }
  // Running out of file descriptors loses one connection, and must not end the process.
  server.on("error", () => {});
  const { port } = server.address() as AddressInfo;
  return {
    url: `${tls ? "https" : "http"}://${addressText({ host, port })}`,
    port,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      close();
      const timer = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, FLUSH_TIMEOUT_MS);
      await closed;
      clearTimeout(timer);
      release();
    },
  };
}
