import { crc32c } from "@node-rs/crc32";
import { expect, test, vi } from "vitest";
import { COMPRESSION_TYPES } from "../../../src/log/kafka/settings.ts";
import { BATCH, readBatch } from "../../../src/log/record-batch.ts";
import { RecordCursor } from "../../../src/log/record-cursor.ts";
import { metadata } from "../../../src/server/kafka/apis/topics.ts";
import { APIS, apiVersions } from "../../../src/server/kafka/apis.ts";
import { Refusal } from "../../../src/server/kafka/errors.ts";
import { acceptBatch } from "../../../src/server/kafka/incoming-batch.ts";
import { seededRandom } from "../../support/random.ts";
import { batch, frameOf, kafkaClient, testBroker } from "./support.ts";

const EDGES = [0, 1, 2, 0x7f, 0x80, 0xfe, 0xff];

/** Changes a few bytes from `from` on, and now and then cuts off the end. */
function mutated(original: Buffer, from: number, random: (bound: number) => number): Buffer {
  const bytes = Buffer.from(original);
  for (let changes = random(4); changes > 0; changes--)
    bytes[from + random(bytes.length - from)] = random(2) ? EDGES[random(EDGES.length)] : random(256);
  return random(8) === 0 ? bytes.subarray(0, from + random(bytes.length - from)) : bytes;
}

test("a damaged batch with a right checksum is refused, or is safe for queries to walk", () => {
  const random = seededRandom(20);
  const records = ["a=1@5", `b=${"ab".repeat(80)}@-70000`, "c", "=4@99999999999"];
  const originals = COMPRESSION_TYPES.map((codec) => batch(records, { codec }));
  let accepted = 0;
  for (let run = 0; run < 30_000; run++) {
    const sent = mutated(originals[run % originals.length], random(4) ? BATCH.records : BATCH.attributes, random);
    sent.writeInt32BE(sent.length - BATCH.leaderEpoch, BATCH.length);
    sent.writeUInt32BE(crc32c(sent.subarray(BATCH.attributes)), BATCH.crc);
    let bytes: Buffer;
    try {
      bytes = acceptBatch(sent, { bytes: 2 ** 20 }).bytes;
    } catch (error) {
      if (error instanceof Refusal) continue;
      throw error;
    }
    const cursor = new RecordCursor().open(readBatch(bytes, 0));
    for (let offset = 0; cursor.next(); offset++) {
      cursor.headers();
      if (cursor.offset !== offset || cursor.at !== cursor.recordEnd) expect.fail(`${bytes.toString("hex")}`);
    }
    expect(cursor.recordEnd).toBe(cursor.bytes.length);
    accepted++;
  }
  expect(accepted).toBeGreaterThan(5000);
  expect(accepted).toBeLessThan(25_000);
});

/** Has a value for every field of every request. */
function anyRequest() {
  const metadata = Buffer.from("x");
  const partition = { partition: 0, offset: 0, timestamp: 0, maxBytes: 999, metadata: "", batches: [batch(["k=v"])] };
  const newTopic = { name: "u", replicas: 1, assignments: [], configs: [{ name: "retention.ms", value: "5" }] };
  const common = {
    ...{ mechanism: "PLAIN", token: Buffer.from("\0a\0b"), names: ["u"], transactionalId: null, acks: 1 },
    ...{ creates: true, onlyChecks: false, resources: [{ type: 2, name: "t", keys: ["retention.ms"] }] },
    ...{ maxWaitMs: 0, minBytes: 0, maxBytes: 999, key: "g", keyType: 0, groupId: "g", groupIds: ["g"] },
    ...{ sessionTimeoutMs: 5, rebalanceTimeoutMs: 5, memberId: "", generation: -1, protocolType: "consumer" },
    ...{ protocols: [{ name: "range", metadata }], assignments: [{ memberId: "", assignment: metadata }] },
  };
  const topicsByKey: Record<number, unknown[]> = {
    3: ["t"],
    9: [{ topic: "t", partitions: [0] }],
    19: [{ ...newTopic, partitions: 1 }],
  };
  return (key: number) => ({ ...common, topics: topicsByKey[key] ?? [{ topic: "t", partitions: [partition] }] });
}

test("a damaged request is answered or ends its own connection, and never reaches an unforeseen error", async () => {
  const { url, client, engine } = await testBroker();
  const logger = { info() {}, warn() {}, error: vi.fn() };
  Object.assign(engine, { logger });
  const random = seededRandom(21);
  const requestFor = anyRequest();
  const outcomes = { answered: 0, closed: 0 };
  // The first request picks the protocol, and a damaged one could pass for PostgreSQL's and be answered in that.
  const connect = async () => {
    const connected = await kafkaClient(url);
    await connected.ask(apiVersions, {});
    return connected;
  };
  let fuzzer = await connect();
  for (let run = 0; run < 3000; run++) {
    const api = APIS[run % APIS.length];
    const version = api.versions[0] + random(Math.min(api.versions[1], 10) - api.versions[0] + 1);
    const frame = mutated(frameOf(api, requestFor(api.key), version), random(10) ? 12 : 4, random);
    frame.writeInt32BE(frame.length - 4);
    // A request may wait as long as it says, or want no answer, so the client then hangs up, as real ones do.
    const hangUp = setTimeout(() => fuzzer.socket.destroy(), 50);
    const answer = await fuzzer.send(frame);
    clearTimeout(hangUp);
    outcomes[answer ? "answered" : "closed"]++;
    if (!answer) fuzzer = await connect();
  }
  expect(logger.error.mock.calls).toEqual([]);
  expect(Math.min(outcomes.answered, outcomes.closed)).toBeGreaterThan(500);
  expect((await client.ask(apiVersions, {})).apis).toHaveLength(APIS.length);
});

test("a request past a limit ends its connection at once", async () => {
  const { url } = await testBroker({ "freshet.max.request.bytes": "1000000" });
  const tooLong = Buffer.from([0, 16, 0, 0, 0, 0, 0, 7]);
  const tooMany = frameOf(metadata, { topics: Array(100_001).fill("t"), creates: false });
  for (const frame of [tooLong, tooMany]) expect(await (await kafkaClient(url)).send(frame)).toBeUndefined();
});
