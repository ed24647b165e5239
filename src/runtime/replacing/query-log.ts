/** The log as one version of a query sees it, while that version takes over from another or hands over to one. */
import { FencedError, type GroupMember, type Log, type PartitionReader, type Position } from "../../log/log.ts";
import type { RecordBatch } from "../../log/record-batch.ts";
import { RecordCursor } from "../../log/record-cursor.ts";
import { PLAN_SUFFIX } from "../../time/progress.ts";

/** By topic and partition. */
export type Offsets = Readonly<Record<string, readonly number[]>>;

/** By stage that holds rows back, then by task: the time of each of its clocks. */
export type StageClocks = readonly (readonly (readonly number[])[])[];

export type QueryVersion = Readonly<{
  /** Rises each time that the query's group passes to another plan, or to a swap. */
  planRevision?: number;
  /** The query reads nothing from these offsets on, and its inputs seem to end there. */
  endOffsets?: Offsets;
  /** Where the clocks of the version before it stopped. See `handed-clocks.ts`. */
  handedClocks?: StageClocks;
}>;

function overriding<Target extends object>(target: Target, own: Partial<Target>): Target {
  return new Proxy(target, {
    get(_, name) {
      const value = Reflect.get(Object.hasOwn(own, name) ? own : target, name);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

const withoutRevision = (position: Position): Position => ({
  ...position,
  metadata: position.metadata.replace(PLAN_SUFFIX, ""),
});

/**
 * The group gives no tasks to an older plan while a newer one is a member. But a server that has not read the latest
 * command may join when nobody else is there. So positions are committed with their plan's revision, and an older plan
 * refuses to go on from them.
 */
function revisionedMember(member: GroupMember, planRevision: number): GroupMember {
  const suffix = planRevision > 0 ? `:plan=${planRevision}` : "";
  return overriding(member, {
    async sync() {
      const assignment = await member.sync();
      if (assignment.positions.some(({ metadata }) => Number(PLAN_SUFFIX.exec(metadata)?.[1]) > planRevision))
        throw new FencedError("A later version of the query has taken over");
      return { ...assignment, positions: assignment.positions.map(withoutRevision) };
    },
    commit: (positions) => member.commit(positions.map((each) => ({ ...each, metadata: each.metadata + suffix }))),
  });
}

function truncated(batch: RecordBatch, end: number): RecordBatch {
  if (batch.nextOffset <= end) return batch;
  const cursor = new RecordCursor().open({ ...batch, firstOffset: batch.baseOffset });
  let count = 0;
  while (cursor.next() && cursor.offset < end) count++;
  return { ...batch, count, nextOffset: end };
}

function boundedReader(reader: PartitionReader, end: number): PartitionReader {
  return overriding(reader, {
    get position() {
      return Math.min(reader.position, end);
    },
    take() {
      const batch = reader.position < end ? reader.take() : undefined;
      return batch && truncated(batch, end);
    },
  });
}

export function queryLog(log: Log, { planRevision = 0, endOffsets = {} }: QueryVersion): Log {
  const ends = new Map(Object.entries(endOffsets));
  const offsets: Log["offsets"] = async (topic) => {
    const bounds = ends.get(topic);
    return (await log.offsets(topic)).map((found, partition) => {
      if (!bounds) return found;
      const bound = Math.max(found.start, bounds[partition] ?? 0);
      return { ...found, stable: Math.min(found.stable, bound), end: Math.min(found.end, bound) };
    });
  };
  return overriding(log, {
    joinGroup: (options) => revisionedMember(log.joinGroup({ ...options, planRevision }), planRevision),
    committedPositions: async (groupId) => (await log.committedPositions(groupId)).map(withoutRevision),
    offsets,
    ends: async (topic) => (ends.has(topic) ? (await offsets(topic)).map(({ end }) => end) : log.ends(topic)),
    read(place, from, ...rest) {
      const [reader, bounds] = [log.read(place, from, ...rest), ends.get(place.topic)];
      return bounds ? boundedReader(reader, Math.max(from, bounds[place.partition] ?? 0)) : reader;
    },
  });
}
