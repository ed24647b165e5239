import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteWriter } from "../../src/bytes/byte-writer.ts";
import { wordsOf } from "../../src/bytes/words.ts";
import { readBatch } from "../../src/log/record-batch.ts";
import { RecordCursor } from "../../src/log/record-cursor.ts";
import { batchesOf } from "../../src/log/records.ts";
import { headOf, openRow, writeRow } from "../../src/runtime/copies/table-copy.ts";
import { EntryPage } from "../../src/state/disk-codec.ts";

test("a copy's row gives back its head and its record", () => {
  const bytes = fc.uint8Array({ maxLength: 300, size: "max" }).map((items) => Buffer.from(items));
  const large = fc.integer({ min: 0, max: 2 ** 45 });
  const headers = fc.array(fc.record({ key: fc.string(), value: fc.option(bytes) }), { maxLength: 2 });
  const records = fc.record({ key: bytes, value: bytes, timestamp: large, headers });
  const heads = fc.record({
    windowEndMs: large,
    partition: fc.nat(1000),
    time: large,
    isDeleted: fc.boolean(),
    isScattered: fc.boolean(),
  });
  const [page, found] = [new EntryPage(), new RecordCursor()];
  const property = fc.property(records, large, heads, (record, offset, head) => {
    const batch = readBatch(batchesOf([{ ...record, topic: "t", partition: 0 }])[0].bytes, 0);
    const [cursor, row] = [new RecordCursor().open(batch), new ByteWriter()];
    cursor.next();
    cursor.offset = offset;
    writeRow(row, head, cursor, wordsOf(batch.records));
    expect(headOf(row.view())).toEqual(head);
    if (head.isDeleted) return;
    expect(openRow(page.holdOnly(row.view()), 0, found)).toBe(true);
    expect([found.partition, found.record()]).toEqual([head.partition, { ...record, offset }]);
  });
  fc.assert(property, { seed: 3 });
});
