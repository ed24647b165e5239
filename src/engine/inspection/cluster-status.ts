import type { Services } from "../services.ts";
import { lagOf, type QueryStatus, queryStatuses } from "./query-status.ts";
import { type PlacedTask, placeTasks } from "./tasks.ts";

/** A stateful stage has one store, whatever its operators. */
function storeName({ stage }: PlacedTask): string {
  return `stage-${stage.index}`;
}

function storesOf(tasks: readonly PlacedTask[]): string[] {
  return [...new Set(tasks.filter(({ stage }) => stage.isStateful).map(storeName))];
}

/** A store is as far behind as the inputs of its task. */
function storeLag(tasks: readonly PlacedTask[]): object {
  const lags = tasks.map(({ partition, inputs }) => {
    const endOffsetPosition = inputs.reduce((sum, { end }) => sum + end, 0);
    const offsetLag = lagOf(inputs);
    return [partition, { currentOffsetPosition: endOffsetPosition - offsetLag, endOffsetPosition, offsetLag }];
  });
  return { lagByPartition: Object.fromEntries(lags), size: lags.length };
}

function workAt(
  address: string,
  statuses: readonly QueryStatus[],
): { perQuery: object; lags: object; restore: object } {
  const work = statuses.flatMap((status) => {
    const share = status.servers.find((server) => server.address === address);
    return share ? { status, share, tasks: placeTasks(status, share.taskIds) } : [];
  });
  const perQuery = work.map(({ status, tasks }) => {
    const activePartitions = tasks.flatMap(({ inputs }) =>
      inputs.map(({ topic, partition }) => ({ topic, partition })),
    );
    return [status.id, { activeStores: storesOf(tasks), activePartitions, standByStores: [], standByPartitions: [] }];
  });
  const lags = work.flatMap(({ status, tasks }) =>
    (status.lag === null ? [] : storesOf(tasks)).map((store) => [
      `${status.query.groupId}#${store}`,
      storeLag(tasks.filter((task) => storeName(task) === store)),
    ]),
  );
  const restore = work.flatMap(({ status, share: { restoringTasks, restoreRemaining } }) =>
    restoringTasks > 0 ? [[status.id, { restoringTasks, restoreRemaining }]] : [],
  );
  return {
    perQuery: Object.fromEntries(perQuery),
    lags: Object.fromEntries(lags),
    restore: Object.fromEntries(restore),
  };
}

/** The body of `GET /clusterStatus`. Beside ksqlDB's fields, `freshet.restoring` has the queries that are restoring. */
export async function clusterStatus(services: Services): Promise<{ clusterStatus: Record<string, object> }> {
  const [servers, statuses] = await Promise.all([services.cluster.servers(), queryStatuses(services)]);
  const hosts = servers.map(({ address, isAlive, heardAtMs }) => {
    const { perQuery, lags, restore } = workAt(address, statuses);
    const host = {
      hostAlive: isAlive,
      lastStatusUpdateMs: heardAtMs,
      activeStandbyPerQuery: perQuery,
      hostStoreLags: { stateStoreLags: lags, updateTimeMs: Date.now() },
      freshet: { restoring: restore },
    };
    return [address, host];
  });
  return { clusterStatus: Object.fromEntries(hosts) };
}
