import type { Command } from "commander";
import { namedValues, withConnectionFlags } from "./options.ts";

const ARGUMENTS_HELP = `
Arguments, as for ksql-datagen:
  quickstart=NAME        pageviews, users, users_, orders, ratings, clickstream, clickstream_codes or clickstream_users
  schema=FILE            an Avro schema, in place of a quickstart
  topic=NAME             default: from the schema's name and the format
  key=FIELD              the field that is also the key
  timestamp=FIELD        a long field that is the record's time
  format=FORMAT          or value-format; json (default), avro, delimited, protobuf, protobuf_nosr or json_sr
  key-format=FORMAT      default: kafka
  valueDelimiter=CHAR    one character, TAB or SPACE
  iterations=N           default: no end
  maxInterval=MS         the longest pause after a record
  msgRate=N              the most records a second
  printRows=false        do not show the records
  server=URL             a Freshet server to write through
  bootstrap-server=LIST  Kafka brokers to write to
  propertiesFile=FILE    Kafka client settings
  schemaRegistryUrl=URL  default: the server's built-in registry, or with Kafka http://localhost:8081

With no server or brokers named, it writes to the server at $FRESHET_SERVER or http://127.0.0.1:8088,
and if none is listening there, to Kafka at localhost:9092.`;

export function registerDatagen(program: Command): void {
  const command = program
    .command("datagen")
    .description("Write made-up records to a topic")
    .argument("[NAME=VALUE...]")
    .addHelpText("after", ARGUMENTS_HELP);
  withConnectionFlags(command).action(async (words: string[], flags) => {
    if (words.length === 0 || words.includes("help")) command.help();
    const given = new Map(words.flatMap((word) => namedValues(word)));
    await (await import("./datagen/run-datagen.ts")).runDatagen(given, flags);
  });
}
