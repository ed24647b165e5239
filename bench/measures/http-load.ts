import { connect } from "node:net";

/** `expected` must be in the reply's body. */
export type Call = Readonly<{ path: string; body?: string; expected: string }>;

export type Load = Readonly<{ url: string; connections: number; seconds: number; nextCall(): Call }>;

function requestText({ path, body }: Call, host: string): string {
  if (body === undefined) return `GET ${path} HTTP/1.1\r\nhost: ${host}\r\n\r\n`;
  return `POST ${path} HTTP/1.1\r\nhost: ${host}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
}

function isWhole(reply: string): boolean {
  const headEnd = reply.indexOf("\r\n\r\n");
  const length = /\r\ncontent-length: (\d+)/i.exec(reply)?.[1];
  return headEnd >= 0 && (length ? reply.length >= headEnd + 4 + Number(length) : reply.endsWith("\r\n0\r\n\r\n"));
}

/**
 * Keeps one request in flight on each connection, and gives the sorted latencies in milliseconds. It uses bare sockets,
 * because Node's HTTP client costs more than a bare route and would set the rate itself.
 */
export async function applyLoad({ url, connections, seconds, nextCall }: Load): Promise<Float64Array> {
  const { host, hostname, port } = new URL(url);
  const endMs = performance.now() + 1000 * seconds;
  const latencies: number[] = [];
  const converse = (resolve: () => void, reject: (error: Error) => void): void => {
    const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding("latin1");
    let [reply, expected, sentMs] = ["", "", 0];
    const send = (): void => {
      const call = nextCall();
      [reply, expected, sentMs] = ["", call.expected, performance.now()];
      socket.write(requestText(call, host));
    };
    socket.on("connect", send).on("error", reject);
    socket.on("close", () => reject(new Error("The server closed a connection")));
    socket.on("data", (text) => {
      reply += text;
      if (!isWhole(reply)) return;
      latencies.push(performance.now() - sentMs);
      if (!reply.startsWith("HTTP/1.1 200") || !reply.includes(expected)) {
        socket.destroy(new Error(`Expected ${expected} in: ${reply}`));
      } else if (performance.now() < endMs) send();
      else {
        resolve();
        socket.destroy();
      }
    });
  };
  await Promise.all(Array.from({ length: connections }, () => new Promise<void>(converse)));
  return Float64Array.from(latencies).sort();
}
