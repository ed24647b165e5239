import type { Command } from "commander";

export function registerServer(program: Command): void {
  program
    .command("server")
    .description("Start a server, on Kafka or on the embedded log")
    .argument("[FILE.properties]", "settings, as in ksql-server.properties")
    .option("--listen <HOST:PORT>", "where to listen; port 0 takes a free one (default: 127.0.0.1:8088)")
    .option("--data-dir <DIR>", "where to keep state and the embedded log (default: .freshet)")
    .option("--bootstrap-servers <LIST>", "Kafka brokers; without any, the log is embedded")
    .option("--queries-file <FILE>", "run this file's statements, and take none over REST")
    .action(async (file, flags) => (await import("../server/run-server.ts")).runServer(file, flags));
}
