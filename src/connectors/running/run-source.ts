import { setImmediate as nextTurn } from "node:timers/promises";
import { partitionOf } from "../../log/partitioner.ts";
import { type AddressedRecord, batchesOf } from "../../log/records.ts";
import { ValueError } from "../../types/value.ts";
import type { ConfiguredSource } from "../configure.ts";
import { ConnectorError } from "../errors.ts";
import { RecordWriter } from "../records/record-writer.ts";
import { decodePosition, encodePosition } from "./internal-topic.ts";
import type { Turn } from "./turn.ts";

const RECOUNT_PARTITIONS_EVERY_MS = 10_000;

/** Invariant: a batch's records and the position after them commit together, or neither does. */
export async function runSource(connector: ConfiguredSource, turn: Turn): Promise<void> {
  const { host, member, signal } = turn;
  const position = decodePosition(turn.positions);
  const writer = new RecordWriter(connector.converters, host);
  const partitionCounts = new Map<string, number>();
  let countedAtMs = Date.now();
  for await (const batch of connector.source.read(new Map(position), signal)) {
    if (Date.now() - countedAtMs > RECOUNT_PARTITIONS_EVERY_MS) {
      partitionCounts.clear();
      countedAtMs = Date.now();
    }
    const records: AddressedRecord[] = [];
    for (const given of batch.records) {
      const { topic } = given;
      const partitions = partitionCounts.get(topic) ?? (await host.openTopic(topic, connector.newTopic));
      partitionCounts.set(topic, partitions);
      try {
        const { key, value, timestamp } = await writer.write(connector.transform(given));
        // Records with no key stay in one partition, and so in their order.
        records.push({ topic, partition: key ? partitionOf(key, key.length, partitions) : 0, key, value, timestamp });
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        const problem = `A record for topic ${topic} cannot be written: ${error.message}`;
        if (!connector.toleratesErrors) throw new ConnectorError(problem);
        host.warn(problem);
      }
    }
    if (records.length > 0 || batch.position) {
      for (const [name, value] of batch.position ?? []) position.set(name, value);
      const positions = encodePosition(host.internalTopic, position);
      for (const outgoing of batchesOf(records)) member.send(outgoing);
      await member.commit(positions);
    }
    turn.succeeded(partitionCounts.keys());
    if (signal.aborted) return;
    // A commit to the embedded log does not wait for anything, and the server has requests to answer.
    await nextTurn();
  }
}
