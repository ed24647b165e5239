/** Where generated records go: through a Freshet server, or straight to Kafka. */
import type { Client } from "../../client/client.ts";
import { ConnectionError } from "../../client/errors.ts";
import { RemoteRegistry } from "../../formats/registry/remote-registry.ts";
import type { SchemaRegistry } from "../../formats/registry/schema-registry.ts";
import { openLog } from "../../log/open-log.ts";
import { partitionOf } from "../../log/partitioner.ts";
import type { LogRecord } from "../../log/record-batch.ts";
import { batchesOf } from "../../log/records.ts";
import { type ConnectionFlags, connect } from "../connect.ts";
import type { Destination } from "./arguments.ts";

export type Target = Readonly<{
  name: string;
  registry: SchemaRegistry;
  write(records: readonly LogRecord[]): Promise<unknown>;
  close(): Promise<void>;
}>;

const REGISTRY_PREFIX = /^(ksql\.)?schema\.registry\./;

function serverTarget(client: Client, topic: string, { registryUrl }: Destination, flags: ConnectionFlags): Target {
  const { user, password = "", token, ca } = flags;
  const login = {
    ...(user && { "basic.auth.user.info": `${user}:${password}` }),
    ...(token && { "bearer.auth.token": token }),
    ...(ca && { "ssl.truststore.type": "PEM", "ssl.truststore.location": ca }),
  };
  return {
    name: client.url,
    registry: registryUrl
      ? new RemoteRegistry(registryUrl, {})
      : new RemoteRegistry(`${client.url}/schema-registry`, login),
    write: (records) => client.insertKeyedRecords(topic, records),
    close: () => client.close(),
  };
}

async function kafkaTarget(topic: string, { kafka, registryUrl }: Destination): Promise<Target> {
  const properties = { "bootstrap.servers": "localhost:9092", ...kafka };
  const { url = "http://localhost:8081", ...registrySettings } = Object.fromEntries(
    Object.entries(kafka).flatMap(([name, value]) =>
      REGISTRY_PREFIX.test(name) ? [[name.replace(REGISTRY_PREFIX, ""), value]] : [],
    ),
  );
  const registry = new RemoteRegistry(registryUrl ?? url, registrySettings);
  const log = await openLog({ kind: "kafka", properties });
  let partitions: number | undefined;
  return {
    name: `Kafka at ${properties["bootstrap.servers"]}`,
    registry,
    async write(records) {
      partitions ??= (await log.describeTopic(topic))?.partitions;
      if (partitions === undefined) await log.createTopic({ name: topic, partitions: 1, cleanupPolicy: "delete" });
      const partition = ({ key }: LogRecord): number => (key ? partitionOf(key, key.length, partitions ?? 1) : 0);
      await log.append(batchesOf(records.map((record) => ({ ...record, topic, partition: partition(record) }))));
    },
    close: () => log.close(),
  };
}

export async function openTarget(topic: string, destination: Destination, flags: ConnectionFlags): Promise<Target> {
  if (Object.keys(destination.kafka).length > 0) return kafkaTarget(topic, destination);
  const client = await connect(destination.server, flags);
  if (destination.server || process.env.FRESHET_SERVER) return serverTarget(client, topic, destination, flags);
  // Where ksqlDB has the usual port, its Kafka is the one that is meant.
  const isFreshet = await client.info().then(
    (info) => "freshetVersion" in info,
    (error) => !(error instanceof ConnectionError),
  );
  if (isFreshet) return serverTarget(client, topic, destination, flags);
  await client.close();
  return kafkaTarget(topic, destination).catch((error) => {
    throw new Error(`No Freshet server is listening at ${client.url}, so Kafka was tried. ${error.message}`);
  });
}
