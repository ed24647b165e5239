import fc from "fast-check";
import { expect, test } from "vitest";
import { lease, release, retain } from "../../src/bytes/buffer-pool.ts";
import { FrameReader } from "../../src/log/kafka/frame-reader.ts";

test("frames come out whole, however the socket cuts them", () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 8000, max: 80_000 })), {
    maxLength: 12,
  });
  const property = fc.property(
    sizes,
    fc.array(fc.constantFrom(1, 3, 7, 5000, 65_536), { minLength: 5 }),
    (lengths, cuts) => {
      const frames = lengths.map((length, index) => Buffer.alloc(length, `frame ${index} `));
      const stream = Buffer.concat(
        frames.flatMap((frame) => [Buffer.from(frame.length.toString(16).padStart(8, "0"), "hex"), frame]),
      );
      const seen: string[] = [];
      const reader = new FrameReader((frame) => {
        seen.push(String(frame));
        release(frame);
      });
      for (let at = 0, turn = 0; at < stream.length; turn++) {
        const count = stream.copy(reader.space(), 0, at, at + (cuts[turn % (cuts.length + 1)] ?? 9000));
        at += count;
        reader.received(count);
      }
      expect(seen).toEqual(frames.map(String));
    },
  );
  fc.assert(property, { seed: 4, numRuns: 100 });
});

test("a leased buffer is reused only after its last holder has released it", () => {
  const first = lease(3_000_000);
  retain(first.subarray(10, 20));
  release(first);
  expect(lease(3_000_000).buffer === first.buffer).toBe(false);
  release(first.subarray(10, 20));
  expect(lease(2_900_000).buffer === first.buffer).toBe(true);
});
