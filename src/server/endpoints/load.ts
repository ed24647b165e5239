/** Bulk loading, for `freshet load`: one request's lines are stored up to the first bad one. */
import { checkTopicName, checkWritable } from "../../engine/statements/topics.ts";
import { scalarFromText } from "../../formats/scalar-text.ts";
import { partitionOf } from "../../log/partitioner.ts";
import type { AddressedRecord } from "../../log/records.ts";
import { refuse } from "../../sql/sql-error.ts";
import { BYTES } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import { errorBody, statusOf } from "../error-replies.ts";
import { bytesOf, type Call, type Routes } from "../route.ts";
import { Appender } from "./appender.ts";
import { ColumnError, rowReader } from "./json-rows.ts";
import { linesOf } from "./lines.ts";

const SLICE_BYTES = 256 * 1024;

function* slicesOf(body: Buffer): Generator<Buffer> {
  for (let start = 0; start < body.length; start += SLICE_BYTES) yield body.subarray(start, start + SLICE_BYTES);
}

async function store(
  { exchange, engine }: Call,
  body: Buffer,
  toRecord: (line: Buffer) => AddressedRecord,
): Promise<void> {
  let failure: unknown;
  const appender = new Appender(engine.resources.log, { onFailure: (error) => (failure = error) });
  try {
    for await (const lines of linesOf(slicesOf(body), body.length)) {
      if (failure) break;
      for (const line of lines) appender.add(toRecord(line));
      await appender.proceed();
    }
  } catch (error) {
    failure ??= error;
  }
  await appender.finish();
  const { stored } = appender;
  if (!failure) return exchange.sendJson({ stored });
  const error = errorBody(failure, engine.logger);
  const row = failure instanceof ValueError ? stored : undefined;
  const column = failure instanceof ColumnError ? failure.column : undefined;
  exchange.sendJson({ ...error, stored, row, column }, statusOf(error.error_code));
}

async function loadRows(call: Call): Promise<void> {
  const body = await bytesOf(call);
  const name = decodeURIComponent(call.rest);
  const writer = await call.engine.rowWriter(/^`(.*)`$/s.exec(name)?.[1].replaceAll("``", "`") ?? name);
  return store(call, body, rowReader(writer, { needsKey: false, takesRowtime: true }));
}

function writableTopic({ engine, rest }: Call): string {
  const topic = decodeURIComponent(rest);
  checkTopicName(topic);
  checkWritable(topic, engine.settings);
  return topic;
}

/** Lines have no key. They all go to the first partition, which keeps their order from one request to the next. */
async function loadRecords(call: Call): Promise<void> {
  const { log } = call.engine.resources;
  const [body, topic] = [await bytesOf(call), writableTopic(call)];
  if (!(await log.describeTopic(topic))) {
    if (log.kind === "kafka") refuse(undefined, `Topic ${topic} does not exist`);
    await log.createTopic({ name: topic, partitions: 1, cleanupPolicy: "delete" });
  }
  if ((await log.topicConfig(topic)).cleanupPolicy.includes("compact"))
    refuse(undefined, `Topic ${topic} is compacted, so its records need keys`, "Load the rows into its table instead.");
  return store(call, body, (value) => ({ topic, partition: 0, key: null, value, timestamp: Date.now() }));
}

/** Each line is a timestamp, a key and a value, the last two in base64 or as `-` for null. */
async function loadKeyedRecords(call: Call): Promise<void> {
  const { log } = call.engine.resources;
  const [body, topic] = [await bytesOf(call), writableTopic(call)];
  if (!(await log.describeTopic(topic))) await log.createTopic({ name: topic, partitions: 1, cleanupPolicy: "delete" });
  const partitions = (await log.describeTopic(topic))?.partitions ?? 1;
  const needsKeys = (await log.topicConfig(topic)).cleanupPolicy.includes("compact");
  return store(call, body, (line) => {
    const [timestamp, ...sides] = line.toString("latin1").split(" ", 4);
    if (sides.length !== 2 || !/^\d{1,15}$/.test(timestamp))
      throw new ValueError("expected a timestamp, a key and a value");
    const [key, value] = sides.map((text) => (text === "-" ? null : (scalarFromText(text, BYTES) as Buffer)));
    if (needsKeys && !key) throw new ValueError(`topic ${topic} is compacted, so its records need keys`);
    const partition = key ? partitionOf(key, key.length, partitions) : 0;
    return { topic, partition, key, value, timestamp: Number(timestamp) };
  });
}

export const loadRoutes: Routes = {
  "POST /freshet/rows/*": loadRows,
  "POST /freshet/records/*": loadRecords,
  "POST /freshet/keyed-records/*": loadKeyedRecords,
};
