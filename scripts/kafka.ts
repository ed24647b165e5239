/** `npm run kafka [-- --port PORT] [--brokers COUNT]`: a throwaway Apache Kafka on loopback, until Ctrl-C. */
import { parseArgs } from "node:util";
import { startCluster } from "./kafka/cluster.ts";
import { KAFKA_VERSION } from "./kafka/java.ts";

const { values } = parseArgs({
  options: { port: { type: "string", default: "9092" }, brokers: { type: "string", default: "1" } },
});
const brokers = Number(values.brokers);
const ports = Array.from({ length: brokers }, (_, index) => Number(values.port) + index);

console.log(`Starting Apache Kafka ${KAFKA_VERSION}. The first run downloads it into .cache/.`);
const cluster = await startCluster({ brokers, ports });
console.log(`Kafka is ready at ${cluster.bootstrapServers}. Ctrl-C stops it and deletes its data.`);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, cluster.stop);
