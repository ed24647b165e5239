/** The flags that several commands share. */
import { type Command, InvalidArgumentError, Option } from "commander";

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

/** Collects a flag that is given many times. */
export function namedValues(text: string, earlier: [string, string][] = []): [string, string][] {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return [...earlier, [text.slice(0, at), text.slice(at + 1)]];
}

export const SERVER_FLAG = ["--server <URL>", "default: $FRESHET_SERVER or http://127.0.0.1:8088"] as const;

export function withConnectionFlags(command: Command): Command {
  return command
    .addOption(new Option("-u, --user <NAME>", "for Basic authentication").env("FRESHET_USER"))
    .addOption(new Option("-p, --password <PASSWORD>", "for Basic authentication").env("FRESHET_PASSWORD"))
    .addOption(new Option("-t, --token <TOKEN>", "for bearer authentication").env("FRESHET_TOKEN"))
    .option("--ca <FILE>", "trust this PEM certificate authority")
    .option("--config-file <FILE>", "TLS settings, as ssl.* properties")
    .addOption(new Option("--confluent-api-key <KEY>").hideHelp())
    .addOption(new Option("--confluent-api-secret <SECRET>").hideHelp());
}

export function withShellFlags(command: Command): Command {
  return command
    .option("-d, --define <NAME=VALUE>", "define a variable; may be repeated", namedValues)
    .option("--output <FORMAT>", "table, json or csv", "table")
    .option("--exact-csv", "leave out the apostrophe that keeps a spreadsheet from running text as a formula")
    .option("--query-row-limit <N>", "stop each query after this many rows", wholeNumber)
    .option("--query-timeout <MS>", "stop each query after this long", wholeNumber)
    .option("--encoding <NAME>", "of scripts, such as utf-16le or windows-1252", "utf-8");
}
