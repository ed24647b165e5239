import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Engine } from "../engine/engine.ts";
import { ERROR_CODE, RequestError } from "../engine/errors.ts";
import { errorBody, HTTP_ERROR, statusOf } from "./error-replies.ts";
import type { ServerState } from "./route.ts";
import { findRoute } from "./routes.ts";
import type { Exchange } from "./transport/exchange.ts";

/** How long requests under way may take to finish when the server stops. */
const STOP_GRACE_MS = 5000;

/** Takes each request past the guards to its route, and turns whatever goes wrong into a reply. */
export class Api implements ServerState {
  readonly replyCounts = new Map<string, Map<number, number>>();
  private readonly stopper = new AbortController();
  readonly stopping: AbortSignal = this.stopper.signal;
  private readonly underWay = new Set<Promise<void>>();

  constructor(readonly engine: Engine) {
    setMaxListeners(0, this.stopping);
  }

  request(exchange: Exchange): void {
    this.track(this.answer(exchange));
  }

  webSocket(_request: IncomingMessage, socket: Socket): void {
    socket.destroy();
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

  private async answer(exchange: Exchange): Promise<void> {
    const { engine } = this;
    let pattern = "other";
    try {
      const route = findRoute(exchange.head);
      pattern = route?.pattern ?? pattern;
      this.stopping.throwIfAborted();
      if (route) await route.handler({ exchange, engine, server: this, rest: route.rest });
      else exchange.send(404, { "content-type": "text/plain" }, "Not found\n");
    } catch (error) {
      if (exchange.signal.aborted) return;
      const isBadPath = error instanceof URIError;
      const cause = isBadPath
        ? new RequestError(ERROR_CODE.badRequest, "The path is not validly percent-encoded")
        : error;
      const body = errorBody(cause, engine.logger);
      if (exchange.hasStarted) exchange.abort();
      else exchange.sendJson(body, statusOf(body.error_code));
    }
    const counts = this.replyCounts.get(pattern) ?? new Map<number, number>();
    this.replyCounts.set(pattern, counts.set(exchange.status, (counts.get(exchange.status) ?? 0) + 1));
    await exchange.closed;
  }
}
