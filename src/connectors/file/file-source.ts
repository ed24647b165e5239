import { createHash } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfinedFile } from "../confined-file.ts";
import type { Plugin } from "../connector.ts";
import { ConnectorError } from "../errors.ts";
import { lineRecord, MAX_LINE_BYTES } from "../records/line-record.ts";

const POLL_MS = 200;
const READ_BYTES = 256 * 1024;
const MARK_BYTES = 256;
const NEWLINE = 0x0a;

async function bytesAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** An offset with a hash of the bytes before it, by which a file that was replaced or cut short is known. */
async function markAt(file: FileHandle, offset: number): Promise<string> {
  const length = Math.min(offset, MARK_BYTES);
  const before = await bytesAt(file, offset - length, length);
  return `${offset} ${createHash("sha256").update(before).digest("base64url")}`;
}

/** A last line with no end may still be being written, so it waits. */
async function wholeLines(file: FileHandle, offset: number, name: string): Promise<Buffer> {
  for (let length = READ_BYTES; length <= MAX_LINE_BYTES; length *= 2) {
    const bytes = await bytesAt(file, offset, length);
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    if (end > 0 || bytes.length < length) return bytes.subarray(0, end);
  }
  throw new ConnectorError(`The line at byte ${offset} of ${name} is longer than ${MAX_LINE_BYTES} bytes`);
}

/** Follows a file, giving a record for each line. */
export const fileSource: Plugin = {
  className: "org.apache.kafka.connect.file.FileStreamSourceConnector",
  type: "SOURCE",

  configure(config, { permissions }) {
    const path = new ConfinedFile(config.required("file"), "file", permissions);
    const topic = config.required("topic");
    config.ignore("batch.size");

    return {
      async check() {
        await (await path.open()).close();
        return [topic];
      },

      async *read(position, signal) {
        let mark = position.get(path.name) ?? "0";
        let file = await path.open();
        try {
          for (;;) {
            const marked = Number.parseInt(mark, 10);
            const offset = (await markAt(file, marked)) === mark ? marked : 0;
            const bytes = await wholeLines(file, offset, path.name);
            if (bytes.length > 0) {
              mark = await markAt(file, offset + bytes.length);
              const lines = bytes.toString().split(/\r?\n/).slice(0, -1);
              if (offset === 0) lines[0] = lines[0].replace(/^\ufeff/, "");
              yield { records: lines.map((line) => lineRecord(topic, line)), position: new Map([[path.name, mark]]) };
              continue;
            }
            yield { records: [] };
            await sleep(POLL_MS, undefined, { signal });
            // A file that was rotated away is read to its end before the one that took its name.
            const next = await path.open();
            const isDrained = (await wholeLines(file, offset, path.name)).length === 0;
            await (isDrained ? file : next).close();
            if (isDrained) file = next;
          }
        } finally {
          await file.close();
        }
      },
    };
  },
};
