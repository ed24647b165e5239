import type { QueryDescription } from "./entities.ts";

/** A rate over a shorter gap would be noise, and over a longer one would not describe the present. */
const [MIN_SAMPLE_GAP_MS, MAX_SAMPLE_GAP_MS] = [1000, 30_000];

export type Query = QueryDescription &
  Readonly<{
    status: string;
    lag?: number;
    dropped?: number;
    /** Absent until two readings have been taken. */
    recordsPerSecond?: number;
    sample: Readonly<{ consumed: number; atMs: number }>;
  }>;

const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

function rateSince(previous: Query | undefined, sample: Query["sample"]): Pick<Query, "sample" | "recordsPerSecond"> {
  if (!previous) return { sample };
  const gapMs = sample.atMs - previous.sample.atMs;
  if (gapMs < MIN_SAMPLE_GAP_MS) return { sample: previous.sample, recordsPerSecond: previous.recordsPerSecond };
  if (gapMs > MAX_SAMPLE_GAP_MS) return { sample };
  return { sample, recordsPerSecond: (Math.max(0, sample.consumed - previous.sample.consumed) * 1000) / gapMs };
}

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
  const dropped = freshet && sum(Object.values(freshet.drops));
  return { ...description, status, lag, dropped, ...rateSince(previous, { consumed, atMs: performance.now() }) };
}
