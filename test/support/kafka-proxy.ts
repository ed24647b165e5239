import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { sharedKafka } from "./kafka.ts";

const API_NAMES: Record<number, string> = {
  0: "Produce",
  1: "Fetch",
  12: "Heartbeat",
  22: "InitProducerId",
  24: "AddPartitionsToTxn",
  25: "AddOffsetsToTxn",
  26: "EndTxn",
  28: "TxnOffsetCommit",
};

/** Stands before the shared broker for one test. It counts requests, holds them back, or loses an answer. */
export async function startKafkaProxy() {
  const { proxyPort, ports } = sharedKafka();
  const seen: string[] = [];
  const doomed = new Set<string>();
  const sockets = new Set<Socket>();
  let isHeld = (_api: string) => false;
  let held: { api: string; forward(): void }[] = [];
  const forwardUnheld = () => {
    for (const { api, forward } of held) if (!isHeld(api)) forward();
    held = held.filter(({ api }) => isHeld(api));
  };

  const server = createServer((client) => {
    const broker = connect(ports.PROXIED, "127.0.0.1");
    let unread = Buffer.alloc(0);
    let losesAnswer = false;
    client.on("data", (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 4 && unread.length >= 4 + unread.readInt32BE(0)) {
        const request = unread.subarray(0, 4 + unread.readInt32BE(0));
        const api = API_NAMES[request.readInt16BE(4)] ?? "other";
        unread = unread.subarray(request.length);
        seen.push(api);
        if (doomed.delete(api)) losesAnswer = true;
        held.push({ api, forward: () => broker.write(request) });
      }
      forwardUnheld();
    });
    broker.on("data", (chunk) => (losesAnswer ? client.destroy() : client.write(chunk)));
    const cut = () => [client.destroy(), broker.destroy()];
    for (const socket of [client, broker]) sockets.add(socket.setNoDelay().on("error", cut).on("close", cut));
  });
  await once(server.listen(proxyPort, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    for (const socket of sockets) socket.destroy();
    await once(server.close(), "close");
  });

  return {
    bootstrapServers: `127.0.0.1:${proxyPort}`,
    count: (api: string) => seen.filter((each) => each === api).length,
    loseNextAnswer: (api: string) => void doomed.add(api),
    hold() {
      isHeld = () => true;
    },
    release(except?: string) {
      isHeld = (api) => api === except;
      forwardUnheld();
    },
  };
}
