/** SHOW TOPICS. */
import type { Log, TopicInfo } from "../../log/log.ts";
import { INTERNAL_PREFIX } from "../configuration.ts";
import type { Settings } from "../settings.ts";
import type { World } from "../statements/world.ts";
import { byName, type Finding } from "./finding.ts";

const GROUPS_AT_ONCE = 50;

export async function visibleTopics(log: Log, settings: Settings): Promise<TopicInfo[]> {
  const hidden = settings.list("ksql.hidden.topics").map((pattern) => new RegExp(`^(?:${pattern})$`));
  const isHidden = (name: string): boolean =>
    name.startsWith(INTERNAL_PREFIX) || hidden.some((pattern) => pattern.test(name));
  return (await log.listTopics()).filter(({ name }) => !isHidden(name));
}

/** By topic, the group of each committed position: one entry for every partition that a group reads. */
async function readersByTopic(log: Log): Promise<Map<string, string[]>> {
  const groups = await log.listGroups();
  const readers = new Map<string, string[]>();
  const note = async (group: string): Promise<void> => {
    for (const { topic } of await log.committedPositions(group)) {
      const known = readers.get(topic) ?? [];
      readers.set(topic, known);
      known.push(group);
    }
  };
  while (groups.length > 0) await Promise.all(groups.splice(0, GROUPS_AT_ONCE).map(note));
  return readers;
}

export async function showTopics(all: boolean, extended: boolean, { resources, settings }: World): Promise<Finding> {
  const { log } = resources;
  const [found, readers] = await Promise.all([
    all ? log.listTopics() : visibleTopics(log, settings),
    extended && readersByTopic(log),
  ]);
  const topics = found.sort(byName).map(({ name, partitions, replicas }) => {
    const groups = readers && (readers.get(name) ?? []);
    return {
      name,
      replicaInfo: Array<number>(partitions).fill(replicas),
      ...(groups && { consumerCount: groups.length, consumerGroupCount: new Set(groups).size }),
    };
  });
  return { type: extended ? "kafka_topics_extended" : "kafka_topics", fields: { topics } };
}
