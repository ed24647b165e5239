import { setMaxListeners } from "node:events";
import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Engine } from "../engine/engine.ts";
import { ERROR_CODE, RequestError } from "../engine/errors.ts";
import { checkAllowed } from "../engine/roles.ts";
import { endOfTurn } from "../time/end-of-turn.ts";
import type { Gate } from "./access/gate.ts";
import { ANYONE, type User } from "./access/login.ts";
import { accessOfRequest } from "./access/request-access.ts";
import { refusalPage } from "./console/refusal-page.ts";
import { CONSOLE_SOCKET_PATH } from "./console/routes.ts";
import { errorBody, HTTP_ERROR, statusOf } from "./error-replies.ts";
import { PROTOCOLS } from "./protocols.ts";
import type { ServerState } from "./route.ts";
import { findRoute } from "./routes.ts";
import { type Exchange, headOf, type ReplyHeaders } from "./transport/exchange.ts";
import type { WireProtocol } from "./transport/listener.ts";

/** How long requests under way may take to finish when the server stops. */
const STOP_GRACE_MS = 5000;

/** Takes each request past the guards to its route, and turns whatever goes wrong into a reply. */
export class Api implements ServerState {
  readonly replyCounts = new Map<string, Map<number, number>>();
  private readonly stopper = new AbortController();
  readonly stopping: AbortSignal = this.stopper.signal;
  private readonly underWay = new Set<Promise<void>>();

  constructor(
    readonly engine: Engine,
    private readonly gate: Gate,
  ) {
    setMaxListeners(0, this.stopping);
  }

  request(exchange: Exchange): void {
    this.track(this.answer(exchange));
  }

  webSocket(request: IncomingMessage, socket: Socket): void {
    this.track(this.upgrade(request, socket));
  }

  connection(protocol: WireProtocol, socket: Socket): void {
    this.track(this.handOver(protocol, socket).finally(() => socket.destroy()));
  }

  /** Refuses new requests, ends open streams with an error, and lets the rest finish. */
  async stop(): Promise<void> {
    this.stopper.abort(new RequestError(HTTP_ERROR.shuttingDown, "The server is shutting down"));
    await Promise.race([Promise.all(this.underWay), sleep(STOP_GRACE_MS, undefined, { ref: false })]);
  }

  private track(work: Promise<void>): void {
    const done: Promise<void> = work
      .catch((error) => void errorBody(error, this.engine.logger))
      .then(() => void this.underWay.delete(done));
    this.underWay.add(done);
  }

  private async handOver(protocol: WireProtocol, socket: Socket): Promise<void> {
    const { engine, stopping } = this;
    const serveConnection = await PROTOCOLS[protocol]();
    if (socket.destroyed || stopping.aborted) return;
    await serveConnection(socket, { engine, stopping, login: this.gate.login });
  }

  private checkServing(isInteractive = false): void {
    this.stopping.throwIfAborted();
    if (isInteractive && this.engine.settings.text("ksql.queries.file"))
      throw new RequestError(HTTP_ERROR.forbidden, "This server runs a queries file, and takes no statements or rows");
  }

  private errorHeaders(code: number): ReplyHeaders {
    const challenge = code === HTTP_ERROR.unauthenticated && this.gate.login?.challenge;
    return { "content-type": "application/json", ...(challenge && { "www-authenticate": challenge }) };
  }

  private async upgrade(request: IncomingMessage, socket: Socket): Promise<void> {
    const head = headOf(request);
    const isConsole = CONSOLE_SOCKET_PATH.test(head.path);
    let user: User;
    try {
      this.gate.origins.check(head);
      user = (await this.gate.login?.check(head)) ?? ANYONE;
      if (head.path !== "/ws/query" && !isConsole)
        throw new RequestError(ERROR_CODE.notFound, "WebSockets open at /ws/query");
      this.checkServing(true);
    } catch (error) {
      const body = errorBody(error, this.engine.logger);
      const [status, text] = [statusOf(body.error_code), JSON.stringify(body)];
      const headers = {
        ...this.errorHeaders(body.error_code),
        "content-length": Buffer.byteLength(text),
        connection: "close",
      };
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join("")}\r\n${text}`, () => socket.destroy());
      return;
    }
    if (isConsole) return (await import("./console/socket.ts")).serveConsoleSocket(this, user, head, request, socket);
    await (await import("./endpoints/web-socket.ts")).serveWebSocket(this, user, request, socket);
  }

  private async answer(exchange: Exchange): Promise<void> {
    const { engine } = this;
    let pattern = "other";
    await endOfTurn();
    try {
      const { head } = exchange;
      const cors = this.gate.origins.check(head);
      exchange.setHeaders({ "x-content-type-options": "nosniff", ...cors });
      // A browser sends no credentials when it asks what it may do.
      if (cors && head.method === "OPTIONS") return exchange.send(200);
      const user = this.gate.login ? await this.gate.login.check(head) : ANYONE;
      const route = findRoute(head);
      pattern = route?.pattern ?? pattern;
      this.checkServing(route?.isInteractive);
      if (route) checkAllowed(user.role, accessOfRequest(head));
      if (route) await route.handler({ exchange, engine, server: this, user, rest: route.rest });
      else exchange.send(404, { "content-type": "text/plain" }, "Not found\n");
    } catch (error) {
      if (exchange.signal.aborted) return;
      const isBadPath = error instanceof URIError;
      const cause = isBadPath
        ? new RequestError(ERROR_CODE.badRequest, "The path is not validly percent-encoded")
        : error;
      const body = errorBody(cause, engine.logger);
      const page = refusalPage(exchange.head, body);
      const headers = { ...this.errorHeaders(body.error_code), ...page?.headers };
      if (exchange.hasStarted) exchange.abort();
      else exchange.send(statusOf(body.error_code), headers, page?.text ?? JSON.stringify(body));
    }
    const counts = this.replyCounts.get(pattern) ?? new Map<number, number>();
    this.replyCounts.set(pattern, counts.set(exchange.status, (counts.get(exchange.status) ?? 0) + 1));
  }
}
