import { readFileSync } from "node:fs";
import { Config } from "../../connectors/config.ts";
import { avroModel } from "../../connectors/datagen/avro-model.ts";
import { fieldOf, type Generation, type Model } from "../../connectors/datagen/generator.ts";
import { quickstart } from "../../connectors/datagen/quickstarts.ts";
import { ConnectorError } from "../../connectors/errors.ts";
import type { Converter, Side } from "../../connectors/records/converters.ts";
import { readPropertiesFile } from "../../engine/properties-file.ts";

export type Destination = Readonly<{
  server: string | undefined;
  /** Kafka's client settings; empty if no argument is about Kafka. */
  kafka: Readonly<Record<string, string>>;
  registryUrl: string | undefined;
}>;

export type DatagenArguments = Readonly<{
  generation: Generation;
  converters: Readonly<Record<Side, Converter>>;
  timestampField: string | undefined;
  printsRows: boolean;
  destination: Destination;
}>;

const FORMATS = ["json", "avro", "delimited", "protobuf", "protobuf_nosr", "json_sr", "kafka"] as const;
const NAMED_DELIMITERS = new Map([
  ["TAB", "\t"],
  ["SPACE", " "],
]);

function modelOf(config: Config): Model {
  const [name, file] = [config.optional("quickstart"), config.optional("schema")];
  if (file) return avroModel(readFileSync(file, "utf8"), "schema");
  if (name) return quickstart(name);
  throw new ConnectorError("Give quickstart=NAME or schema=FILE");
}

function destinationOf(config: Config): Destination {
  const [server, brokers, file] = ["server", "bootstrap-server", "propertiesFile"].map((name) => config.optional(name));
  if (server && (brokers || file)) throw new ConnectorError("Give a server or Kafka's settings, not both");
  const kafka = {
    ...(file && Object.fromEntries(readPropertiesFile(file))),
    ...(brokers && { "bootstrap.servers": brokers }),
  };
  return { server, kafka, registryUrl: config.optional("schemaRegistryUrl") };
}

/** Throws `ConnectorError`. */
export function readArguments(given: ReadonlyMap<string, string>): DatagenArguments {
  const config = new Config(given);
  const model = modelOf(config);
  const format = config.choice(given.has("value-format") ? "value-format" : "format", FORMATS);
  const keyFormat = config.choice("key-format", ["kafka", ...FORMATS.filter((name) => name !== "kafka")]);
  const delimiter = config.optional("valueDelimiter");
  const keyField = config.optional("key") ?? model.keyField;
  const timestampField = config.optional("timestamp");
  const timestamp = timestampField === undefined ? undefined : fieldOf(model, timestampField, "timestamp");
  if (timestamp && timestamp.type.kind !== "BIGINT" && timestamp.type.kind !== "TIMESTAMP")
    throw new ConnectorError(`The timestamp's field must be a long, and ${timestamp.name} is not`);
  const [iterations, rate] = [
    config.integer("iterations", -1, -1, Number.MAX_SAFE_INTEGER),
    config.integer("msgRate", -1, -1),
  ];
  const threads = config.integer("nThreads", 1, 1);
  const read: DatagenArguments = {
    generation: {
      model,
      topic: config.optional("topic") ?? `${model.name}_kafka_topic_${format}`,
      keyField: keyField && fieldOf(model, keyField, "key").name,
      seed: Math.random(),
      // Each of ksql-datagen's threads makes all the iterations, at its own pace. One thread does that work here.
      iterations: iterations < 0 ? Number.POSITIVE_INFINITY : iterations * threads,
      maxIntervalMs: Math.max(0, config.integer("maxInterval", 0, -1)) / threads,
      minIntervalMs: rate > 0 ? 1000 / rate : 0,
    },
    converters: {
      key: { format: keyFormat.toUpperCase() },
      value: {
        format: format.toUpperCase(),
        options: delimiter ? { delimiter: NAMED_DELIMITERS.get(delimiter) ?? delimiter } : {},
      },
    },
    timestampField: timestamp?.name,
    printsRows: config.isOn("printRows", true),
    destination: destinationOf(config),
  };
  config.refuseUnknown("freshet datagen");
  return read;
}
