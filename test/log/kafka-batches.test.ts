import { expect, test } from "vitest";
import { seal, sequenceAfter, unseal } from "../../src/log/kafka/batch-codec.ts";
import { committedBatches } from "../../src/log/kafka/committed-batches.ts";
import { COMPRESSION_TYPES } from "../../src/log/kafka/settings.ts";
import { BATCH } from "../../src/log/record-batch.ts";
import { recordsOf } from "../../src/log/record-cursor.ts";
import { batchOf } from "./contract-support.ts";

const stamp = { producerId: 1n, producerEpoch: 0, sequence: 0, transactional: false };
const valuesOf = (batch: Buffer, from = 0) => [...recordsOf(unseal(batch, from))].map(({ value }) => String(value));

function storedAt(offset: number, ...values: string[]) {
  const batch = seal(batchOf("t", 0, ...values).bytes, "none", stamp);
  batch.writeBigInt64BE(BigInt(offset), BATCH.baseOffset);
  return batch;
}

test.each(COMPRESSION_TYPES)("a batch survives compression with %s", (type) => {
  const values = ["", "x".repeat(200_000), "é"];
  const sealed = seal(batchOf("t", 0, ...values).bytes, type, stamp);
  expect(sealed.length < 100_000).toBe(type !== "none");
  expect(committedBatches(sealed, 0, []).batches.flatMap((batch) => valuesOf(batch))).toEqual(values);
});

test("a last batch that is cut anywhere is left for the next fetch", () => {
  const [first, second] = [storedAt(3, "a", "b"), storedAt(9, "c")];
  for (let length = 0; length < second.length; length++) {
    const fetched = committedBatches(Buffer.concat([first, second.subarray(0, length)]), 4, []);
    expect(fetched).toMatchObject({ batches: [first], nextOffset: 5 });
    expect(fetched.problem).toBeUndefined();
  }
  expect(valuesOf(first, 4)).toEqual(["b"]);
});

test("reading stops at a damaged batch", () => {
  const [good, damaged] = [storedAt(0, "a"), storedAt(1, "b")];
  damaged[damaged.length - 2] ^= 1;
  const fetched = committedBatches(Buffer.concat([good, damaged, storedAt(2, "c")]), 0, []);
  expect(fetched).toMatchObject({ batches: [good], nextOffset: 1, problem: "its checksum is wrong" });
});

test("sequence numbers wrap as Kafka's do", () => {
  expect([1, 2, 5].map((records) => sequenceAfter(2 ** 31 - 2, records))).toEqual([2 ** 31 - 1, 0, 3]);
});
