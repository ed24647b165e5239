import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { resolveClasspath } from "./maven.ts";

export const KAFKA_VERSION = "4.4.0";

/** Trades peak speed for a quick start. */
export const QUICK_START_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto"];

/** The broker, its clients and its command-line tools. */
export function kafkaClasspath(): Promise<string> {
  return resolveClasspath([
    `org.apache.kafka:kafka_2.13:${KAFKA_VERSION}`,
    `org.apache.kafka:kafka-tools:${KAFKA_VERSION}`,
    "org.slf4j:slf4j-simple:1.7.36",
  ]);
}

export type JavaOptions = Readonly<{ input?: string | Buffer; classpath?: string; timeoutMs?: number }>;

/** Runs a class, or a single `.java` file, to its end and gives its standard output. Kafka is the default classpath. */
export async function runJava(main: string, args: readonly string[], options: JavaOptions = {}): Promise<string> {
  const flags = [...QUICK_START_FLAGS, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"];
  const running = promisify(execFile)("java", [...flags, main, ...args], {
    env: { ...process.env, CLASSPATH: options.classpath ?? (await kafkaClasspath()) },
    timeout: options.timeoutMs ?? 120_000,
    maxBuffer: 2 ** 29,
  });
  running.child.stdin?.end(options.input);
  return (await running).stdout;
}
