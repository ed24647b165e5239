import type { ConnectorRecord } from "../../connectors/connector.ts";
import { generate } from "../../connectors/datagen/generator.ts";
import { withHint } from "../../connectors/errors.ts";
import { fieldsOf, pickFields, plainText } from "../../connectors/records/datum.ts";
import { RecordWriter } from "../../connectors/records/record-writer.ts";
import { formatRegistry } from "../../formats/formats.ts";
import { SchemaCache } from "../../formats/registry/schema-registry.ts";
import type { LogRecord } from "../../log/record-batch.ts";
import { jsonText } from "../../types/json.ts";
import type { ConnectionFlags } from "../connect.ts";
import { interruptibly } from "../interruption.ts";
import { Screen } from "../output/screen.ts";
import { counted, visible } from "../output/text.ts";
import { type DatagenArguments, readArguments } from "./arguments.ts";
import { openTarget, type Target } from "./target.ts";

function timedBy(field: string | undefined, record: ConnectorRecord): ConnectorRecord {
  const json = field === undefined ? null : pickFields(fieldsOf(record.value), [field])[0].json;
  if (json === null) return record;
  const timestamp = Number(plainText(json));
  if (!Number.isSafeInteger(timestamp) || timestamp < 0)
    throw new Error(`${field} is ${timestamp}, which is no record's time`);
  return { ...record, timestamp };
}

async function produce(args: DatagenArguments, target: Target, signal: AbortSignal): Promise<void> {
  const { generation, timestampField } = args;
  const screen = new Screen("table");
  const writer = new RecordWriter(args.converters, {
    resources: { formats: formatRegistry(), schemas: new SchemaCache(target.registry) },
    layoutOf: () => undefined,
    withWriterSchema: async (_, encoding) => encoding,
  });
  let written = 0;
  for await (const batch of generate(generation, 0, signal)) {
    const records = batch.map((record) => timedBy(timestampField, record));
    const encoded: LogRecord[] = [];
    for (const record of records) encoded.push(await writer.write(record));
    await target.write(encoded);
    written += records.length;
    if (args.printsRows)
      screen.write(
        records.map(({ key, value, timestamp }) =>
          visible(`${plainText(key.json)} --> ${jsonText(value.json)} ts:${timestamp}`),
        ),
      );
    await screen.drained();
  }
  screen.warn(`Wrote ${counted(written, "record")} to topic ${generation.topic} of ${target.name}`);
}

async function run(given: ReadonlyMap<string, string>, flags: ConnectionFlags): Promise<void> {
  const args = readArguments(given);
  const target = await openTarget(args.generation.topic, args.destination, flags);
  try {
    await interruptibly((signal) => produce(args, target, signal));
  } finally {
    await target.registry.close();
    await target.close();
  }
}

export function runDatagen(given: ReadonlyMap<string, string>, flags: ConnectionFlags): Promise<void> {
  return run(given, flags).catch((error) => {
    throw new Error(withHint(error));
  });
}
