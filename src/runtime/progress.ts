/** The event-time progress that each task commits with its positions, and ways to wait on it. */
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Log, PartitionOffsets, Position } from "../log/log.ts";
import type { Reading } from "./upstream.ts";

const FORMAT_VERSION = 1;

/** `seenMs` is the latest time among the task's records, and `limitMs` how far its clocks may go. */
export type Progress = Readonly<{ seenMs: number; limitMs: number }>;

export const NO_PROGRESS: Progress = { seenMs: -1, limitMs: -1 };

export function progressText({ seenMs, limitMs }: Progress): string {
  return `freshet:${FORMAT_VERSION}:${seenMs}:${Math.min(seenMs, limitMs)}`;
}

/** Positions that another tool has set carry no progress. */
export function progressOf(position: Position | undefined): Progress {
  const [owner, version, seenMs, limitMs] = position?.metadata.split(":") ?? [];
  return owner === "freshet" && Number(version) === FORMAT_VERSION
    ? { seenMs: Number(seenMs), limitMs: Number(limitMs) }
    : NO_PROGRESS;
}

export type Ends = ReadonlyMap<string, readonly PartitionOffsets[]>;

export async function endsOf(log: Log, topics: readonly string[]): Promise<Ends> {
  return new Map(
    await Promise.all([...new Set(topics)].map(async (topic) => [topic, await log.offsets(topic)] as const)),
  );
}

/** Asks until `isDone`: at once at first, since most waits are short, and then ever less often. */
export async function pollUntil(isDone: () => Promise<boolean> | boolean, signal: AbortSignal): Promise<void> {
  for (let round = 0; !(await isDone()); round++) {
    if (round < 3) await nextTurn(undefined, { signal });
    else await sleep(Math.min(50, Math.ceil((round - 2) / 2)), undefined, { signal });
  }
}

export type Standing = Readonly<{ isBehind: boolean; progress: Progress }>;

/** Where the group stands in each partition of `ends`. */
export async function standings(log: Log, groupId: string, ends: Ends): Promise<Standing[]> {
  const positions = new Map(
    (await log.committedPositions(groupId)).map((found) => [`${found.partition}:${found.topic}`, found]),
  );
  return [...ends].flatMap(([topic, partitions]) =>
    partitions.map(({ start, end }, partition) => {
      const position = positions.get(`${partition}:${topic}`);
      return { isBehind: (position?.offset ?? start) < end, progress: progressOf(position) };
    }),
  );
}

/** Waits until the group has committed all that its topics hold now. Gives where it then stands. */
export async function awaitReading(
  log: Log,
  { groupId, topics }: Reading,
  signal: AbortSignal,
): Promise<{ ends: Ends; now: Standing[] }> {
  const ends = await endsOf(log, topics);
  let now: Standing[] = [];
  await pollUntil(async () => {
    now = await standings(log, groupId, ends);
    return !now.some(({ isBehind }) => isBehind);
  }, signal);
  return { ends, now };
}

/** Waits until all that was written before the call has passed through `readings`, and has closed the windows that it can. */
export async function settle(log: Log, readings: readonly Reading[], signal: AbortSignal): Promise<void> {
  for (const reading of readings) {
    // A task's first commit may hold output though it had no input.
    const hasStarted = (positions: readonly Position[]): boolean =>
      reading.topics.every((topic) => positions.some((position) => position.topic === topic));
    await pollUntil(async () => hasStarted(await log.committedPositions(reading.groupId)), signal);
    const { ends, now } = await awaitReading(log, reading, signal);
    const hasClosed = (later: readonly Standing[]): boolean =>
      later.every(({ progress }, index) => progress.limitMs >= now[index].progress.seenMs);
    if (!hasClosed(now)) await pollUntil(async () => hasClosed(await standings(log, reading.groupId, ends)), signal);
  }
}
