import { createReadStream, fstatSync, openSync } from "node:fs";
import { extname } from "node:path";
import { addAbortSignal, type Readable } from "node:stream";
import { type ConnectionFlags, connect } from "../connect.ts";
import { interruptibly } from "../interruption.ts";
import { counted, visible } from "../output/text.ts";
import { textDecoder } from "../text-decoder.ts";
import { ProgressBar } from "./progress.ts";
import { lineReader, rowReader } from "./readers.ts";
import { failureReport } from "./report.ts";
import type { Emit, Notice, ReadOptions } from "./rows.ts";
import { openTarget, type Target, type TargetName } from "./target.ts";
import { Uploader } from "./uploader.ts";

type Flags = ConnectionFlags & ReadOptions & Readonly<{ server?: string; encoding?: string }>;
type Input = Readonly<{ title: string; bytes: Readable; size?: number }>;

const MAX_NOTICES = 50;
const FORMATS_BY_EXTENSION = new Map<string, ReadOptions["format"]>([
  [".csv", "csv"],
  [".tsv", "csv"],
  [".json", "json"],
  [".jsonl", "json"],
  [".ndjson", "json"],
]);

function openInput(path = "-"): Input {
  const fd = path === "-" ? 0 : openSync(path, "r");
  const status = fstatSync(fd);
  const size = status.isFile() ? status.size : undefined;
  if (path !== "-") return { title: path, bytes: createReadStream("", { fd }), size };
  if (process.stdin.isTTY) console.error("Reading from the terminal. Ctrl-D ends the input.");
  return { title: "standard input", bytes: process.stdin, size };
}

function noticesOn(bar: ProgressBar): Notice {
  const subjects = new Set<string>();
  return (subject, message) => {
    if (subjects.has(subject) || subjects.size > MAX_NOTICES) return;
    subjects.add(subject);
    bar.note(subjects.size > MAX_NOTICES ? "Further notes are not shown." : `Note: ${message}`);
  };
}

async function load(input: Input, target: Target, flags: Flags, interruption: AbortSignal): Promise<void> {
  const decode = textDecoder(flags.encoding, "it");
  const uploader = new Uploader(target.send, () => input.bytes.destroy());
  let [bytesRead, skipped] = [0, 0];
  const bar = new ProgressBar(process.stderr, () => ({
    rows: uploader.stored,
    fraction: input.size && Math.min(1, bytesRead / input.size),
  }));
  const emit: Emit = (row) => (row ? uploader.add(row) : void skipped++);
  const reader = target.columns
    ? rowReader(target.columns, flags, emit, noticesOn(bar))
    : lineReader(flags, emit, noticesOn(bar));
  let readFailure: unknown;
  try {
    for await (const bytes of addAbortSignal(interruption, input.bytes)) {
      bytesRead += bytes.length;
      await reader.read(decode(bytes));
      await uploader.proceed();
    }
    await reader.read(decode());
    await reader.end();
  } catch (error) {
    readFailure = interruption.aborted ? new Error("interrupted") : error;
  }
  await uploader.finish();
  bar.close();
  // What the server refused comes earlier in the input than what could not be read.
  const failure = uploader.failure ?? readFailure;
  if (failure) throw new Error(failureReport(failure, input.title, target.title, flags.skip, uploader));
  const after = flags.skip > 0 ? `, after skipping ${counted(skipped, "row")}` : "";
  console.log(visible(`Stored ${counted(uploader.stored, "row")} in ${target.title}${after}.`));
}

/** `freshet load`. */
export async function runLoad(wanted: TargetName, path: string | undefined, flags: Flags): Promise<void> {
  const input = openInput(path);
  const format = flags.format ?? FORMATS_BY_EXTENSION.get(extname(path ?? "").toLowerCase());
  const client = await connect(flags.server, flags);
  try {
    const target = await openTarget(client, wanted);
    await interruptibly((signal) => load(input, target, { ...flags, format }, signal));
  } finally {
    await client.close();
  }
}
