import { existsSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fragmentsOf } from "../dataflow/stages.ts";
import type { Source } from "../planner/catalog.ts";
import { PLAN_VERSION } from "../planner/plan.ts";
import { queryDirectory } from "../runtime/assigned-task.ts";
import type { QuerySpec } from "../runtime/query-spec.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { type CopySpec, copyName } from "../runtime/table-copy.ts";
import { upstreamsOf, type Writers } from "../runtime/upstream.ts";
import type { CommandLog } from "./command-log.ts";
import { type Logger, queryGroupPrefix } from "./configuration.ts";
import type { Metastore, StoredQuery } from "./metastore.ts";
import { Settings } from "./settings.ts";

/** Other servers may still be leaving a dropped query's group, which Kafka will not delete until they have. */
const SWEEP_DELAYS_MS = [1000, 5000, 30_000];

export function writersIn({ queries, sources }: Metastore): Writers {
  return (topic) => {
    const writing = [...queries.values()].filter(({ plan }) => plan.sink.topic === topic);
    const isDerived = [...sources.values()].some((source) => source.topic === topic && source.origin === "derived");
    return writing.length > 0 || isDerived ? writing : undefined;
  };
}

export function copySpecOf(source: Source): CopySpec {
  const { topic, key, value, headers, window, windowRetentionMs } = source;
  return { layout: { topic, key, value, headers, window }, windowRetentionMs };
}

/** Makes what runs on this server, and what is stored for it, follow the metastore. */
export class Supervisor {
  private readonly running = new Map<string, StoredQuery>();
  private readonly closing = new AbortController();
  private followed: Metastore | undefined;
  /** Resolves once this server has acted on every change that it has seen. */
  idle: Promise<void> = Promise.resolve();
  private sweeping: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly runtime: Runtime,
    private readonly settings: Settings,
    private readonly commands: Pick<CommandLog, "metastore" | "problems">,
    private readonly logger: Logger | undefined,
  ) {}

  follow(): void {
    this.idle = this.idle
      .then(() => (this.closing.signal.aborted ? undefined : this.reconcile(this.commands.metastore)))
      .catch((error) => this.logger?.error({ error: error.message }, "Could not act on a change to the catalog"));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([this.idle, this.sweeping]);
  }

  private async reconcile(metastore: Metastore): Promise<void> {
    const { runtime, followed } = this;
    this.followed = metastore;
    for (const [id, query] of this.running) {
      if (metastore.queries.get(id) === query) continue;
      this.running.delete(id);
      await runtime.stopQuery(id);
    }
    const runnable = [...metastore.queries.values()].filter((query) => !query.isPaused && this.isReadable(query));
    // Readers learn of a new writer before it starts, so that their clocks wait for it.
    for (const query of runnable.sort(
      (left, right) => Number(this.running.has(right.id)) - Number(this.running.has(left.id)),
    )) {
      runtime.runQuery(this.specOf(query, metastore));
      this.running.set(query.id, query);
    }
    const copiesOf = (from?: Metastore): CopySpec[] =>
      [...(from?.sources.values() ?? [])].filter(({ kind }) => kind === "TABLE").map(copySpecOf);
    const kept = new Set(copiesOf(metastore).map(copyName));
    for (const copy of copiesOf(followed)) if (!kept.has(copyName(copy))) await runtime.tables.delete(copy);
    if (!followed || [...followed.queries.keys()].some((id) => !metastore.queries.has(id)))
      await this.sweepUntilClean();
  }

  private isReadable({ id, plan }: StoredQuery): boolean {
    if (plan.version !== PLAN_VERSION)
      this.logger?.error({ query: id }, `The query's plan has format version ${plan.version}; upgrade this server`);
    return plan.version === PLAN_VERSION;
  }

  private specOf(query: StoredQuery, metastore: Metastore): QuerySpec {
    const { id, groupId, plan, startOffsets } = query;
    const leaves = fragmentsOf(plan).flatMap((fragment) => fragment.leaves);
    const { run } = new Settings(this.settings.given, metastore.properties, Object.entries(query.properties));
    return {
      id,
      groupId,
      plan,
      startOffsets,
      settings: run,
      upstreams: upstreamsOf(leaves, query, writersIn(metastore)),
    };
  }

  private async sweepUntilClean(): Promise<void> {
    const retry = async (): Promise<void> => {
      for (const delayMs of SWEEP_DELAYS_MS) {
        await sleep(delayMs, undefined, { signal: this.closing.signal });
        if (await this.sweep()) return;
      }
    };
    if (!(await this.sweep())) this.sweeping = this.sweeping.then(retry).catch(() => {});
  }

  /**
   * Deletes the topics, groups and files of queries that are gone, or whose statement lost to another server's.
   * A name with the present revision may belong to a statement that is under way. Returns whether all went well.
   */
  private async sweep(): Promise<boolean> {
    const { log } = this.runtime.resources;
    const { queries, revision } = this.commands.metastore;
    const prefix = queryGroupPrefix(this.settings);
    const live = new Set([...queries.values()].map(({ groupId }) => groupId));
    const isOrphan = (group: string): boolean =>
      group.startsWith(prefix) && !live.has(group) && Number(/_(\d+)$/.exec(group)?.[1]) < revision;
    const directory = queryDirectory(this.runtime.resources, "");
    for (const group of (existsSync(directory) ? readdirSync(directory) : []).filter(isOrphan))
      this.runtime.deleteState(group);
    // A server that has skipped a command does not know which queries there are.
    if (this.commands.problems.length > 0) return true;
    try {
      const topics = (await log.listTopics()).map(({ name }) => name);
      const groupOf = (topic: string): string => /^(.*)-\d+-(?:changelog|repartition)$/.exec(topic)?.[1] ?? "";
      for (const topic of topics.filter((name) => isOrphan(groupOf(name)))) await log.deleteTopic(topic);
      for (const group of (await log.listGroups()).filter(isOrphan)) await log.deleteGroup(group);
      return true;
    } catch (error) {
      this.logger?.info(
        { error: (error as Error).message },
        "A dropped query's topics or group could not be deleted yet",
      );
      return false;
    }
  }
}
