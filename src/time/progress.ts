/** What each task publishes of its event time, as the metadata of its committed positions, and ways to wait on it. */
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Log, PartitionOffsets, Position } from "../log/log.ts";
import type { Reading } from "./upstream.ts";

/** Fields may be added at the end, since a reader ignores those it does not know and has defaults for those it lacks. */
const FORMAT_VERSION = 1;

/** What others append to the progress has a name. */
const NAMED_FIELD = /:\w+=/;

/** What `replacing/query-log.ts` adds to the metadata of a query that has been replaced. */
export const PLAN_SUFFIX = /:plan=(\d+)$/;

/** The first four are `TaskTime`'s. */
export type Progress = Readonly<{
  seenMs: number;
  watermarkMs: number;
  checkedMs: number;
  trialCount: number;
  /** For each topic that its stage writes: it holds back output that may be this early, such as a window of EMIT FINAL. */
  heldFromMs: readonly number[];
  /** It has paused in the middle of the work for the records before its position. */
  isBusy: boolean;
  /** The time of each of its operators' clocks. */
  clocks: readonly number[];
}>;

export const NO_PROGRESS: Progress = {
  seenMs: -1,
  watermarkMs: -1,
  checkedMs: -1,
  trialCount: 0,
  heldFromMs: [],
  isBusy: false,
  clocks: [],
};

export function progressText(progress: Progress): string {
  const { seenMs, watermarkMs, checkedMs, trialCount, heldFromMs, isBusy, clocks } = progress;
  const times = `${seenMs}:${Math.min(seenMs, watermarkMs)}:${Math.min(seenMs, checkedMs)}`;
  return `freshet:${FORMAT_VERSION}:${times}:${trialCount}:${heldFromMs}:${Number(isBusy)}:${clocks}`;
}

/** Positions that another tool has set carry no progress. */
export function progressOf(position: Position | undefined): Progress {
  const [owner, version, ...fields] = position?.metadata.split(NAMED_FIELD, 1)[0].split(":") ?? [];
  if (owner !== "freshet" || Number(version) !== FORMAT_VERSION) return NO_PROGRESS;
  const [seenMs, watermarkMs, checkedMs = watermarkMs, trialCount = 0, , busy] = fields.map(Number);
  const [heldFromMs, clocks] = [fields[4], fields[6]].map((list) => (list ? list.split(",").map(Number) : []));
  return { seenMs, watermarkMs, checkedMs, trialCount, heldFromMs, isBusy: busy === 1, clocks };
}

/** By topic and partition. */
export type Ends = ReadonlyMap<string, readonly number[]>;

export async function endsOf(log: Log, topics: readonly string[]): Promise<Ends> {
  return new Map(await Promise.all([...new Set(topics)].map(async (topic) => [topic, await log.ends(topic)] as const)));
}

const LONGEST_PAUSE_MS = 50;

/** Asks until `isDone`: after `leastPauseMs` at first, since most waits are short, and then ever less often. */
export async function pollUntil(
  isDone: () => Promise<boolean> | boolean,
  signal: AbortSignal,
  leastPauseMs = 0,
): Promise<void> {
  for (let round = 0; !(await isDone()); round++) {
    const pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(leastPauseMs, Math.ceil((round - 2) / 2)));
    await (pauseMs > 0 ? sleep(pauseMs, undefined, { signal }) : nextTurn(undefined, { signal }));
  }
}

/** Long enough for a transaction of ours to end, and short enough that another producer's holds no reader up. */
const OPEN_TRANSACTION_PATIENCE_MS = 500;

/**
 * By partition, the offset up to which a reader finds what is committed now. It stops at a transaction that stays open.
 * With `waitsForAll` it does not, and so takes in what was committed behind that one.
 */
export async function committedEnds(
  log: Log,
  topic: string,
  waitsForAll: boolean,
  signal: AbortSignal,
): Promise<PartitionOffsets[]> {
  const first = await log.offsets(topic);
  const untilMs = performance.now() + (waitsForAll ? Number.POSITIVE_INFINITY : OPEN_TRANSACTION_PATIENCE_MS);
  let now = first;
  const isOpen = (): boolean => first.some(({ end }, partition) => now[partition]?.stable < end);
  if (isOpen()) {
    await pollUntil(async () => {
      now = await log.offsets(topic);
      return !isOpen() || performance.now() > untilMs;
    }, signal);
  }
  return first.map((offsets, partition) => ({ ...offsets, end: Math.min(offsets.end, now[partition]?.stable ?? 0) }));
}

/** Where a group stands in one partition. It `isBehind` until it has done all the work for the records up to the end. */
export type Standing = Readonly<{ isBehind: boolean; progress: Progress }>;

/** Where the group stands in each partition of `ends`. */
export async function standings(log: Log, groupId: string, ends: Ends): Promise<Standing[]> {
  const positions = new Map(
    (await log.committedPositions(groupId)).map((found) => [`${found.partition}:${found.topic}`, found]),
  );
  const found: Standing[] = [];
  for (const [topic, partitions] of ends) {
    let offsets: PartitionOffsets[] | undefined;
    for (const [partition, end] of partitions.entries()) {
      const position = positions.get(`${partition}:${topic}`);
      if (!position) offsets ??= await log.offsets(topic);
      const [offset, progress] = [position?.offset ?? offsets?.[partition]?.start ?? 0, progressOf(position)];
      found.push({ isBehind: offset < end || (offset === end && progress.isBusy), progress });
    }
  }
  return found;
}

/**
 * Waits until the group has committed all that its topics hold now, and gives where it then stands.
 * With `untilChecked`, also until its watermark has caught up with those records, and what waited for that is emitted.
 */
export async function awaitReading(
  log: Log,
  { groupId, topics }: Pick<Reading, "groupId" | "topics">,
  untilChecked: boolean,
  signal: AbortSignal,
  leastPauseMs = 0,
): Promise<Standing[]> {
  const ends = await endsOf(log, topics);
  let now: Standing[] = [];
  let seen: number[] | undefined;
  await pollUntil(
    async () => {
      now = await standings(log, groupId, ends);
      if (now.some(({ isBehind }) => isBehind)) return false;
      seen ??= now.map(({ progress }) => progress.seenMs);
      const isChecked = ({ progress }: Standing, index: number): boolean =>
        progress.checkedMs >= Math.min(seen?.[index] ?? -1, progress.seenMs);
      return !untilChecked || now.every(isChecked);
    },
    signal,
    leastPauseMs,
  );
  return now;
}

/** Waits until all that was written before the call has passed through `readings`, and has closed the windows that it can. */
export async function settle(
  log: Log,
  readings: readonly Pick<Reading, "groupId" | "topics">[],
  signal: AbortSignal,
): Promise<void> {
  for (const reading of readings) {
    // A task's first commit may hold output though it had no input.
    const hasStarted = (positions: readonly Position[]): boolean =>
      reading.topics.every((topic) => positions.some((position) => position.topic === topic));
    await pollUntil(async () => hasStarted(await log.committedPositions(reading.groupId)), signal);
    await awaitReading(log, reading, true, signal);
  }
}
