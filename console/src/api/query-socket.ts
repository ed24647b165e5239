/**
 * Queries travel over WebSockets, since a browser gives all its tabs six HTTP/1.1 connections to a host.
 * src/server/console/query-socket.ts describes the exchange.
 */
import { addressOf, type RequestBody, ServerError, unreachable } from "./request.ts";

const NORMAL_CLOSURE = 1000;

export type QueryListener = Readonly<{ onStart(): void; onLine(line: string): void; onEnd(error?: ServerError): void }>;

/** Gives a function that ends the query, after which the listener hears nothing. */
export function openQuery(server: string, body: RequestBody, { onStart, onLine, onEnd }: QueryListener): () => void {
  const socket = new WebSocket(addressOf(`servers/${encodeURIComponent(server)}/query`).href.replace("http", "ws"));
  let unfinishedLine: string | undefined;
  let failure: ServerError | undefined;
  let isStopped = false;

  socket.binaryType = "arraybuffer";
  socket.onopen = () => socket.send(JSON.stringify(body));
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data !== "string") {
      failure = new ServerError(JSON.parse(new TextDecoder().decode(data)));
      return;
    }
    if (unfinishedLine === undefined) onStart();
    const lines = data.split("\n");
    lines[0] = (unfinishedLine ?? "") + lines[0];
    unfinishedLine = lines.pop();
    for (const line of lines) if (!isStopped) onLine(line);
    if (socket.readyState === WebSocket.OPEN) socket.send("");
  };
  socket.onclose = ({ code }) => {
    if (code !== NORMAL_CLOSURE) failure ??= unreachable();
    if (!isStopped && !failure) onLine(unfinishedLine ?? "");
    if (!isStopped) onEnd(failure);
  };
  return () => {
    isStopped = true;
    socket.close();
  };
}
