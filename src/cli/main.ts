#!/usr/bin/env node
/** Each command's file declares its arguments, and loads what it runs only when it is chosen. */
import { Command } from "commander";
import { VERSION } from "../engine/version.ts";
import { registerHashPassword } from "./hash-password.ts";
import { registerServer } from "./server.ts";
import { registerTest } from "./test.ts";

const program = new Command("freshet").description("Streaming SQL for Apache Kafka").version(VERSION);
registerServer(program);
registerTest(program);
registerHashPassword(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
