import { addCounts, type DropCounts } from "./drops.ts";

export type QueryError = Readonly<{ timestamp: number; message: string }>;

export type TaskStats = Readonly<{
  id: string;
  /** Changelog offsets yet to be read; absent once the task runs. */
  restoreRemaining?: number;
}>;

/** One worker's figures for one query, or their sum. Counts are of committed work since the server started. */
export type QueryStats = {
  consumed: number;
  produced: number;
  drops: DropCounts;
  lastCommitMs: number;
  cachedBytes: number;
  diskBytes: number;
  tasks: TaskStats[];
  /** The last attempt failed, and the query is backing off. */
  isFailing: boolean;
  /** The latest few, oldest first. */
  errors: QueryError[];
  /** Why the query is waiting for the schema registry, if it is. */
  waitingFor?: string;
};

export function emptyStats(): QueryStats {
  return {
    consumed: 0,
    produced: 0,
    drops: {},
    lastCommitMs: 0,
    cachedBytes: 0,
    diskBytes: 0,
    tasks: [],
    isFailing: false,
    errors: [],
  };
}

export function sumStats(parts: readonly QueryStats[]): QueryStats {
  const sum = (pick: (stats: QueryStats) => number): number => parts.reduce((total, stats) => total + pick(stats), 0);
  return {
    consumed: sum(({ consumed }) => consumed),
    produced: sum(({ produced }) => produced),
    drops: parts.reduce((total, { drops }) => addCounts(total, drops), {}),
    lastCommitMs: Math.max(0, ...parts.map(({ lastCommitMs }) => lastCommitMs)),
    cachedBytes: sum(({ cachedBytes }) => cachedBytes),
    diskBytes: sum(({ diskBytes }) => diskBytes),
    tasks: parts.flatMap(({ tasks }) => tasks),
    isFailing: parts.some(({ isFailing }) => isFailing),
    errors: parts.flatMap(({ errors }) => errors).sort((left, right) => left.timestamp - right.timestamp),
    waitingFor: parts.find(({ waitingFor }) => waitingFor)?.waitingFor,
  };
}
