import type { TopicPartition } from "../log.ts";

export function partitionKey({ topic, partition }: TopicPartition): string {
  return `${partition}:${topic}`;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The shape in which Kafka's requests list partitions. */
export function byTopic<T extends TopicPartition, P>(
  items: readonly T[],
  entryOf: (item: T) => P,
): { name: string; partitions: P[] }[] {
  return Array.from(
    groupBy(items, ({ topic }) => topic),
    ([name, group]) => ({ name, partitions: group.map(entryOf) }),
  );
}
