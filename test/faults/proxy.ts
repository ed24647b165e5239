import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";

/** OffsetCommit, EndTxn and TxnOffsetCommit. */
const COMMIT_REQUESTS = new Set([8, 26, 28]);

export type Mischief = "none" | "delay everything" | "hold commits" | "lose commit answers";

/** Stands between the servers and one broker. */
export class BrokerProxy {
  mischief: Mischief = "none";
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((client) => this.relay(client));

  constructor(private readonly brokerPort: number) {}

  async listen(port: number) {
    await once(this.server.listen(port, "127.0.0.1"), "listening");
  }

  /** With `keepsBrokerSide`, a request that was held back still reaches the broker, after its sender has given up. */
  cut(keepsBrokerSide = false) {
    for (const socket of this.sockets) if (!keepsBrokerSide || socket.remotePort !== this.brokerPort) socket.destroy();
  }

  close() {
    this.cut();
    this.server.close();
  }

  private relay(client: Socket) {
    const broker = connect(this.brokerPort, "127.0.0.1");
    let forwarded: Promise<unknown> = Promise.resolve();
    let unread = Buffer.alloc(0);
    let losesAnswer = false;
    const inOrder = (delayMs: number, action: () => unknown) => {
      const due = delayMs > 0 ? new Promise((resolve) => setTimeout(resolve, delayMs)) : undefined;
      forwarded = forwarded.then(() => due).then(action);
    };
    client.on("data", (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 6 && unread.length >= 4 + unread.readInt32BE(0)) {
        const request = unread.subarray(0, 4 + unread.readInt32BE(0));
        const isCommit = COMMIT_REQUESTS.has(request.readInt16BE(4));
        unread = unread.subarray(request.length);
        losesAnswer ||= isCommit && this.mischief === "lose commit answers";
        const isHeld = isCommit && this.mischief === "hold commits";
        inOrder(isHeld ? 2500 : this.mischief === "delay everything" ? 400 : 0, () => broker.write(request));
      }
    });
    broker.on("data", (chunk) => (losesAnswer ? client.destroy() : client.write(chunk)));
    client.on("close", () => inOrder(0, () => broker.end()));
    broker.on("close", () => client.destroy());
    for (const socket of [client, broker]) {
      this.sockets.add(socket.setNoDelay().on("error", () => {}));
      socket.on("close", () => this.sockets.delete(socket));
    }
  }
}
