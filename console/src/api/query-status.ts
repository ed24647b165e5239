import type { QueryDescription } from "./entities.ts";

/** A rate over a longer gap than this would not describe the present. */
const MAX_SAMPLE_GAP_MS = 30_000;

export type Query = QueryDescription &
  Readonly<{
    status: string;
    consumed: number;
    lag?: number;
    dropped?: number;
    /** Absent until two readings have been taken. */
    recordsPerSecond?: number;
    readAtMs: number;
  }>;

const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

/** A ksqlDB server reports no counters, so its figures come from committed offsets. */
export function withStatus(description: QueryDescription, previous: Query | undefined): Query {
  const { freshet, tasksMetadata = [], ksqlHostQueryStatus, state } = description;
  const offsets = tasksMetadata.flatMap(({ topicOffsets }) => topicOffsets);
  const consumed = freshet?.consumed ?? sum(offsets.map(({ committedOffset }) => Math.max(0, committedOffset)));
  const lag = freshet
    ? (freshet.lag ?? undefined)
    : Math.max(0, sum(offsets.map(({ endOffset }) => Math.max(0, endOffset))) - consumed);
  // `state` says RUNNING of a paused query.
  const hostStates = Object.values(ksqlHostQueryStatus);
  const status = ["PAUSED", "ERROR", "UNRESPONSIVE"].find((name) => hostStates.includes(name)) ?? state ?? "RUNNING";
  const readAtMs = performance.now();
  const recordsPerSecond =
    previous && readAtMs - previous.readAtMs < MAX_SAMPLE_GAP_MS
      ? (Math.max(0, consumed - previous.consumed) * 1000) / (readAtMs - previous.readAtMs)
      : undefined;
  const dropped = freshet && sum(Object.values(freshet.drops));
  return { ...description, status, consumed, lag, dropped, recordsPerSecond, readAtMs };
}
