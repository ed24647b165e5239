/** What DESCRIBE … EXTENDED adds: the counts, drops and lag of the queries that write or read a source. */
import type { Figures } from "../cluster/server-report.ts";
import type { QueryStatus } from "./query-status.ts";

type Statistic = readonly [name: string, value: number];

export const NO_STATISTICS = {
  statistics: "",
  errorStats: "",
  queryOffsetSummaries: [],
  clusterStatistics: [],
  clusterErrorStats: [],
};

function dropsOf({ drops }: Figures): Statistic[] {
  return Object.entries(drops).sort();
}

function countsLine(status: QueryStatus, verb: string): string {
  const { id, state, consumed, produced, lag, lastCommitMs } = status;
  const last = lastCommitMs > 0 ? new Date(lastCommitMs).toISOString() : "n/a";
  const counts = `consumer-total-messages: ${consumed}  total-messages: ${produced}`;
  return `${id} (${verb}, ${state})  ${counts}  lag: ${lag ?? "n/a"}  last-commit: ${last}`;
}

function problemLines(status: QueryStatus): string[] {
  const { id, state, errors, waitingFor } = status;
  const drops = dropsOf(status).map(([reason, count]) => `${reason}: ${count}`);
  return [
    drops.length > 0 && `${id} dropped  ${drops.join("  ")}`,
    state === "ERROR" && `${id} is failing: ${errors.at(-1)?.message}`,
    waitingFor !== undefined && `${id} is waiting: ${waitingFor}`,
  ].filter((line) => line !== false);
}

/** One entry for each name and server, summed over the queries. */
function byServer(parts: readonly (readonly [readonly QueryStatus[], (share: Figures) => Statistic[]])[]): object[] {
  const totals = new Map<string, { name: string; host: string; value: number; timestamp: number }>();
  for (const [statuses, pick] of parts) {
    for (const share of statuses.flatMap(({ servers }) => servers)) {
      for (const [name, value] of pick(share)) {
        const total = totals.get(`${name} ${share.address}`) ?? { name, host: share.address, value: 0, timestamp: 0 };
        const timestamp = Math.max(total.timestamp, share.lastCommitMs);
        totals.set(`${name} ${share.address}`, { ...total, value: total.value + value, timestamp });
      }
    }
  }
  return [...totals.values()];
}

function offsetSummary({ query, inputs }: QueryStatus): object {
  const topicSummaries = [...new Set(inputs.map(({ topic }) => topic))].map((kafkaTopic) => ({
    kafkaTopic,
    offsets: inputs
      .filter(({ topic }) => topic === kafkaTopic)
      .map(({ partition, start, end, position }) => ({
        partition,
        logStartOffset: start,
        logEndOffset: end,
        consumerOffset: position,
      })),
  }));
  return { groupId: query.groupId, topicSummaries };
}

/** Counts are each query's own, so those of a join take in its other sources too. */
export function sourceStatistics(readers: readonly QueryStatus[], writers: readonly QueryStatus[]): object {
  const queries = [...writers, ...readers];
  const lines = [
    ...writers.map((status) => countsLine(status, "writes")),
    ...readers.map((status) => countsLine(status, "reads")),
  ];
  return {
    statistics: lines.join("\n"),
    errorStats: queries.flatMap(problemLines).join("\n"),
    queryOffsetSummaries: writers.map(offsetSummary),
    clusterStatistics: byServer([
      [writers, ({ produced }) => [["total-messages", produced]]],
      [readers, ({ consumed }) => [["consumer-total-messages", consumed]]],
    ]),
    clusterErrorStats: byServer([[queries, dropsOf]]),
  };
}
