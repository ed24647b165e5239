import { groupBy } from "../group-by.ts";
import type { PartitionOffsets, TopicConfig, TopicInfo, TopicPartition, TopicSpec, WriteLimits } from "../log.ts";
import { settingsFor } from "../topic-needs.ts";
import {
  ConfigResourceTypes,
  createTopicsV5,
  deleteRecordsV2,
  deleteTopicsV4,
  IncrementalAlterConfigOperationTypes,
  incrementalAlterConfigsV1,
} from "./client.ts";
import { type Cluster, requestMetadata, type TopicMetadata, topicIdOf } from "./cluster.ts";
import { hasCode, KafkaError, NO_ANSWER, tolerate, UNKNOWN_TOPIC, UNSUPPORTED, unknownTopic } from "./errors.ts";
import { READ_COMMITTED } from "./raw-batches.ts";
import { retry } from "./retry.ts";
import { configOf, describeSettings, type Setting, type TopicSettings, writeLimitsOf } from "./topic-settings.ts";
import { LIST_OFFSETS } from "./versions.ts";

const DURABLE_REPLICAS = 3;
const BROKER_DEFAULT = -1;
const PROPAGATION_TIMEOUT_MS = 10_000;
const NO_SUCH_TOPIC = [UNKNOWN_TOPIC, "INVALID_TOPIC_EXCEPTION"];

type TopicRequest = Readonly<{ replicas?: number; configs?: readonly Setting[]; isDryRun?: boolean }>;

/**
 * Kafka 4 refuses a record from more than an hour ahead, so one odd event time would stop its query for good.
 * Brokers before 3.6 have neither the limit nor the setting, and a cluster's policy may forbid it.
 */
const ANY_FUTURE_TIME: Setting = { name: "message.timestamp.after.max.ms", value: String(2n ** 63n - 1n) };

type OffsetQuery = readonly [isolation: number, timestamp: bigint];

const START: OffsetQuery = [0, -2n];
const STABLE: OffsetQuery = [READ_COMMITTED, -1n];
const END: OffsetQuery = [0, -1n];

function infoOf(topic: TopicMetadata): TopicInfo {
  const { name, partitions } = topic;
  const replicas = partitions[0]?.replicaNodes.length ?? 0;
  return { name: name ?? "", id: topicIdOf(topic), partitions: partitions.length, replicas };
}

const ifForbidden =
  <T>(instead: () => Promise<T>) =>
  (error: unknown): Promise<T> =>
    hasCode(error, "INVALID_CONFIG", "POLICY_VIOLATION") ? instead() : Promise.reject(error);

export class TopicAdmin {
  constructor(protected readonly cluster: Cluster) {}

  async listTopics(): Promise<TopicInfo[]> {
    const { topics } = await this.cluster.retry(() => this.cluster.metadata(null));
    return topics.filter(({ isInternal, errorCode }) => !isInternal && errorCode === 0).map(infoOf);
  }

  describeTopic(name: string): Promise<TopicInfo | undefined> {
    return this.cluster.retry(async () => {
      const info = await this.cluster.describe(name).then(infoOf, tolerate(undefined, ...NO_SUCH_TOPIC));
      // Whoever asks is about to use the topic, which another thread may have replaced.
      this.cluster.forget(name);
      return info;
    });
  }

  async topicConfig(name: string): Promise<TopicConfig> {
    return configOf(await this.settingsOf(name));
  }

  async writeLimits(name: string): Promise<WriteLimits> {
    return writeLimitsOf(await this.settingsOf(name));
  }

  async alterTopic(name: string, changes: Partial<TopicConfig>): Promise<void> {
    const known = await this.settingsOf(name);
    const wanted = settingsFor(changes).filter((setting) => known.has(setting.name));
    const configs = wanted.map((setting) => ({
      ...setting,
      configOperation: IncrementalAlterConfigOperationTypes.SET,
    }));
    const resource = { resourceType: ConfigResourceTypes.TOPIC, resourceName: name, configs };
    await this.onTopic(name, () => this.cluster.anyBroker("waiting")(incrementalAlterConfigsV1.api, [resource], false));
    // The controller answers before the brokers have heard of the change.
    const lagging = new KafkaError("LEADER_NOT_AVAILABLE", `The new settings of topic ${name} have not taken effect`);
    await retry(PROPAGATION_TIMEOUT_MS, async () => {
      const now = settingsFor(await this.topicConfig(name));
      if (!wanted.every((each) => now.some(({ name, value }) => name === each.name && value === each.value)))
        throw lagging;
    });
  }

  async createTopic(spec: TopicSpec): Promise<boolean> {
    const created = await this.cluster
      .retry(async () => {
        const replicas = spec.replicas === "durable" ? await this.durableReplicas(spec) : spec.replicas;
        const request = (configs: Setting[]) => (): Promise<number> => this.requestTopic(spec, { replicas, configs });
        // A cluster's policy may forbid some settings. Those that only guard against rare trouble give way.
        const guards = settingsFor({ ...spec, cleanupPolicy: undefined, retentionMs: undefined });
        await request([...guards, ANY_FUTURE_TIME])()
          .catch(ifForbidden(request(guards)))
          .catch(ifForbidden(request([])));
        return true;
      })
      .catch(tolerate(false, "TOPIC_ALREADY_EXISTS"));
    await this.untilBrokersAgree(spec.name, true);
    await this.offsets(spec.name);
    return created;
  }

  async deleteTopic(name: string): Promise<void> {
    const send = this.cluster.anyBroker("waiting");
    await this.cluster.retry(() =>
      send(deleteTopicsV4.api, [{ name }], this.cluster.settings.requestTimeoutMs).catch(
        tolerate(undefined, ...NO_SUCH_TOPIC),
      ),
    );
    await this.untilBrokersAgree(name, false);
  }

  async offsets(topic: string): Promise<PartitionOffsets[]> {
    // In this order they cannot cross.
    const found = await this.currentOffsets(topic, [START, STABLE, END]);
    return found.map(([start, stable, end]) => ({ start, stable: Math.max(start, stable), end }));
  }

  async ends(topic: string): Promise<number[]> {
    return (await this.currentOffsets(topic, [END])).map(([end]) => end);
  }

  /** The end is asked for first, so that a record which arrives in between is not passed over. */
  async offsetsSince(topic: string, timeMs: number): Promise<number[]> {
    const ends = await this.ends(topic);
    const since = await this.onTopic(topic, async () =>
      this.askOffsets(topic, await this.cluster.topic(topic), [[0, BigInt(timeMs)]]),
    );
    return ends.map((end, partition) => (since[partition][0] < 0 ? end : since[partition][0]));
  }

  async purge({ topic, partition }: TopicPartition, offset: number): Promise<void> {
    const topics = [{ name: topic, partitions: [{ partitionIndex: partition, offset: BigInt(offset) }] }];
    await this.onTopic(topic, async () => {
      const send = this.cluster.broker((await this.cluster.leader({ topic, partition })).nodeId, "waiting");
      await send(deleteRecordsV2.api, topics, this.cluster.settings.requestTimeoutMs);
    }).catch(tolerate(undefined, UNSUPPORTED));
  }

  private settingsOf(topic: string): Promise<TopicSettings> {
    return this.onTopic(topic, () => describeSettings(this.cluster, topic));
  }

  protected onTopic<T>(topic: string, attempt: () => Promise<T>): Promise<T> {
    return this.cluster.retry(() =>
      attempt().catch((error) => {
        this.cluster.forget(topic);
        throw hasCode(error, UNKNOWN_TOPIC) && error.response ? unknownTopic(topic) : error;
      }),
    );
  }

  /** One round trip: the leaders as last seen are asked while we check that the topic is still the same. */
  private currentOffsets(topic: string, queries: readonly OffsetQuery[]): Promise<number[][]> {
    return this.onTopic(topic, async () => {
      const known = await this.cluster.topic(topic);
      const [current, found] = await Promise.all([
        this.cluster.currentTopic(topic),
        this.askOffsets(topic, known, queries),
      ]);
      if (current.topicId === known.topicId && current.partitions.length === found.length) return found;
      throw new KafkaError("INCONSISTENT_TOPIC_ID", `Topic ${topic} keeps changing`);
    });
  }

  /** By partition, the answer to each query. */
  private async askOffsets(
    name: string,
    { partitions }: TopicMetadata,
    queries: readonly OffsetQuery[],
  ): Promise<number[][]> {
    const found = partitions.map((): number[] => []);
    const requests = [...groupBy(partitions, ({ leaderId }) => leaderId)].flatMap(([leaderId, led]) =>
      queries.map(async ([isolation, timestamp], query) => {
        const wanted = led.map(({ partitionIndex, leaderEpoch }) => ({
          partitionIndex,
          currentLeaderEpoch: leaderEpoch,
          timestamp,
        }));
        const send = this.cluster.broker(leaderId, "lookup");
        const { topics } = await send(LIST_OFFSETS, -1, isolation, [{ name, partitions: wanted }]);
        for (const { partitionIndex, offset } of topics[0].partitions) found[partitionIndex][query] = Number(offset);
      }),
    );
    await Promise.all(requests);
    return found;
  }

  private async requestTopic(spec: TopicSpec, request: TopicRequest): Promise<number> {
    const { replicas = BROKER_DEFAULT, isDryRun = false } = request;
    const { cleanupPolicy, retentionMs } = spec;
    const configs = [...settingsFor({ cleanupPolicy, retentionMs }), ...(request.configs ?? [])];
    // Whatever the broker's default, records keep their event time.
    configs.push({ name: "message.timestamp.type", value: "CreateTime" });
    const topic = {
      name: spec.name,
      numPartitions: spec.partitions,
      replicationFactor: replicas,
      assignments: [],
      configs,
    };
    const send = this.cluster.anyBroker("waiting");
    const { topics } = await send(createTopicsV5.api, [topic], this.cluster.settings.requestTimeoutMs, isDryRun);
    return topics[0].replicationFactor;
  }

  /** A dry run tells the broker's default, and also counts brokers that are down for the moment. */
  private async durableReplicas(spec: TopicSpec): Promise<number> {
    const usual = await this.requestTopic(spec, { isDryRun: true });
    if (usual >= DURABLE_REPLICAS) return usual;
    return this.requestTopic(spec, { replicas: DURABLE_REPLICAS, isDryRun: true }).then(
      () => DURABLE_REPLICAS,
      tolerate(BROKER_DEFAULT, "INVALID_REPLICATION_FACTOR"),
    );
  }

  /** So that another thread or server finds what we left, whichever broker it asks. */
  private async untilBrokersAgree(name: string, exists: boolean): Promise<void> {
    const lagging = new KafkaError("LEADER_NOT_AVAILABLE", `Kafka's brokers disagree on topic ${name}`);
    const brokers = await this.cluster.retry(() => this.cluster.everyBroker("lookup"));
    await Promise.allSettled(
      brokers.map((send) =>
        retry(PROPAGATION_TIMEOUT_MS, async () => {
          const metadata = await requestMetadata(send, [name]).catch(tolerate(undefined, NO_ANSWER));
          if (metadata && (metadata.topics[0].errorCode === 0) !== exists) throw lagging;
        }),
      ),
    );
    this.cluster.forget(name);
  }
}
