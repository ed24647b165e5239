import { murmur2 } from "../partitioner.ts";
import { groupBy } from "./partitions.ts";

export type Candidate = Readonly<{
  serverId: string;
  workerIndex: number;
  /** The tasks that it runs now. */
  running: readonly string[];
  /** The tasks whose state is on its server's disk. */
  stored: readonly string[];
  /** False while it may run tasks only because it was the first to join. */
  isSettled: boolean;
}>;

/** A server, or a worker. */
type Taker = Readonly<{ name: string; running: Set<string>; stored: Set<string>; settled: Set<string> }>;

function takerOf(name: string, candidates: readonly Candidate[]): Taker {
  return {
    name,
    running: new Set(candidates.flatMap(({ running }) => running)),
    stored: new Set(candidates.flatMap(({ stored }) => stored)),
    settled: new Set(candidates.flatMap(({ running, isSettled }) => (isSettled ? running : []))),
  };
}

/** Equal shares. Odd tasks go to those who would otherwise give one up, and then by lot, which differs by group. */
function quotasOf(groupId: string, tasks: readonly string[], takers: readonly Taker[]): number[] {
  const least = Math.floor(tasks.length / takers.length);
  const hasMore = (held: Set<string>): number => Number(tasks.filter((task) => held.has(task)).length > least);
  const claims = takers.map(({ name, settled, stored }, index) => {
    const lot = Buffer.from(`${groupId} ${name}`);
    return { index, strength: 2 * hasMore(settled) + hasMore(stored), lot: murmur2(lot, lot.length) };
  });
  claims.sort((a, b) => b.strength - a.strength || a.lot - b.lot);
  const quotas = takers.map(() => least);
  for (const { index } of claims.slice(0, tasks.length % takers.length)) quotas[index]++;
  return quotas;
}

/** Neighbours in the list are usually of one stage, and stages differ in cost, so we pick from all along it. */
function spread(tasks: readonly string[], count: number): readonly string[] {
  if (count >= tasks.length) return tasks;
  return Array.from({ length: count }, (_, index) => tasks[Math.floor((index * tasks.length) / count)]);
}

function share(groupId: string, tasks: readonly string[], takers: readonly Taker[]): string[][] {
  const room = quotasOf(groupId, tasks, takers);
  const owners = new Map<string, number>();
  const free = (): string[] => tasks.filter((task) => !owners.has(task));
  const preferences: ((taker: Taker, task: string) => boolean)[] = [
    ({ running }, task) => running.has(task),
    ({ stored }, task) => stored.has(task),
    () => true,
  ];
  for (const prefers of preferences) {
    takers.forEach((taker, index) => {
      const wanted = free().filter((task) => prefers(taker, task));
      for (const task of spread(wanted, room[index])) {
        owners.set(task, index);
        room[index]--;
      }
    });
  }
  return takers.map((_, index) => tasks.filter((task) => owners.get(task) === index));
}

/**
 * Gives each candidate its tasks: evenly among servers, then evenly among each server's workers. Within that, a task
 * stays where it runs, or else goes where its state is.
 */
export function assignTasks<C extends Candidate>(
  groupId: string,
  taskIds: readonly string[],
  candidates: readonly C[],
): Map<C, string[]> {
  const servers = [...groupBy(candidates, ({ serverId }) => serverId)];
  const serverTakers = servers.map(([serverId, workers]) => takerOf(serverId, workers));
  const assignment = new Map<C, string[]>();
  share(groupId, taskIds, serverTakers).forEach((tasks, server) => {
    const [serverId, workers] = servers[server];
    // Workers share their server's disk, so state gives none of them a better claim.
    const takers = workers.map((worker) => takerOf(`${serverId} ${worker.workerIndex}`, [{ ...worker, stored: [] }]));
    for (const [index, own] of share(groupId, tasks, takers).entries()) assignment.set(workers[index], own);
  });
  return assignment;
}
