import { existsSync, readdirSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Outputs } from "../dataflow/outputs.ts";
import { compilePlan, stagesOf } from "../dataflow/stages.ts";
import { SchemaPending } from "../formats/registry/schema-registry.ts";
import type { GroupMember } from "../log/log.ts";
import { Wakeup } from "../log/wakeup.ts";
import { Alarms } from "./alarms.ts";
import { AssignedTask, queryDirectory, type Shared, STATE_FILE_SUFFIX } from "./assigned-task.ts";
import { addCounts, Drops } from "./drops.ts";
import type { QuerySpec } from "./query-spec.ts";
import type { QueryStats } from "./query-stats.ts";
import { loadSchema, type Resources } from "./resources.ts";
import { StageWatch } from "./stage-watch.ts";
import type { Topology } from "./topology.ts";

/** How long one query keeps the thread before others get a turn. */
const TURN_MS = 5;
/** A restart replays at most this much of the changelog. Repartition topics are purged as often. */
const CHECKPOINT_EVERY_MS = 30_000;

/**
 * One worker's part in one query, from joining its group until the first failure.
 *
 * Invariant: outputs, changelogs and positions commit together, and nothing is processed while a commit is under way.
 * A failure ends the session; all that it holds in memory is dropped, and the next starts from what was committed.
 */
export class QuerySession {
  readonly tasks = new Map<string, AssignedTask>();
  readonly startedAtMs = Date.now();
  private readonly wakeup = new Wakeup();
  private readonly member: GroupMember;
  private readonly shared: Shared;
  private readonly watches: StageWatch[];
  private readonly alarms: Alarms;
  private readonly closing = new AbortController();
  private committedAtMs = Number.NEGATIVE_INFINITY;
  private checkpointAtMs: number | undefined;
  private isSyncing = false;
  /** By the wall clock, when the session last found nothing to do. */
  private restedAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private spec: QuerySpec,
    private readonly topology: Topology,
    private readonly resources: Resources,
    workerIndex: number,
    private readonly stats: QueryStats,
  ) {
    const { log, settings } = resources;
    const { groupId } = spec;
    const wake = this.wakeup.notify;
    const exchanges = compilePlan(spec.plan, { ...resources, settings: spec.settings.functions }).exchanges;
    const partitionsOf = (topic: string): number => (settings.usesOnePartition ? 1 : topology.partitionsOf(topic));
    const outputs = new Outputs(partitionsOf, (batch) => this.member.send(batch));
    this.shared = {
      spec,
      resources,
      exchanges,
      outputs,
      drops: new Drops(spec.id, spec.settings, settings.processingLog),
      wake,
    };
    const options = { log, groupId, intervalMs: spec.settings.commitIntervalMs / 2, signal: this.closing.signal, wake };
    this.watches = stagesOf(spec.plan).map(
      ({ isStateful }) => new StageWatch({ ...options, isStateful }, spec.upstreams),
    );
    this.alarms = new Alarms({ ...options, wallClock: resources.wallClock, upstreams: () => this.spec.upstreams });
    const directory = queryDirectory(resources, groupId);
    this.member = log.joinGroup({
      groupId,
      serverId: settings.serverId,
      workerIndex,
      workerCount: Math.max(1, settings.threads),
      tasks: topology.tasks.map(({ id, inputs }) => ({ id, inputs })),
      exactlyOnce: spec.settings.exactlyOnce,
      tasksWithState: () =>
        (existsSync(directory) ? readdirSync(directory) : []).flatMap((name) =>
          name.endsWith(STATE_FILE_SUFFIX) ? name.slice(0, -STATE_FILE_SUFFIX.length) : [],
        ),
      wake,
    });
  }

  /** Other queries have come or gone. */
  update(spec: QuerySpec): void {
    this.spec = spec;
    for (const watch of this.watches) watch.upstreams = spec.upstreams;
    this.wakeup.notify();
  }

  /** Runs until `stop`, then commits and saves. */
  async run(stop: AbortSignal): Promise<void> {
    const onStop = (): void => {
      this.wakeup.notify();
      if (this.isSyncing) void this.member.leave();
    };
    stop.addEventListener("abort", onStop);
    this.resources.wallClock.followers?.add(this.followClock);
    try {
      while (!stop.aborted) {
        if (this.member.mustSync) await this.sync();
        else await this.turn(stop);
      }
      await this.commit();
      await this.checkpoint();
    } finally {
      stop.removeEventListener("abort", onStop);
      this.resources.wallClock.followers?.delete(this.followClock);
      this.closing.abort();
      await Promise.all([...this.tasks.values()].map((task) => task.close()));
      this.tasks.clear();
      await this.member.leave();
    }
  }

  private readonly followClock = (): boolean => {
    if (this.restedAtMs >= this.resources.wallClock.nowMs()) return true;
    this.wakeup.notify();
    return false;
  };

  private async turn(stop: AbortSignal): Promise<void> {
    const isBusy = await this.process(stop);
    const nowMs = performance.now();
    const tasks = [...this.tasks.values()];
    const sleepMs = this.alarms.ring(tasks.flatMap(({ task }) => task ?? []));
    const hasUncommitted = tasks.some((task) => task.hasUncommitted);
    const commitAtMs = hasUncommitted
      ? this.committedAtMs + this.spec.settings.commitIntervalMs
      : Number.POSITIVE_INFINITY;
    const dueAtMs = Math.min(commitAtMs, this.checkpointAtMs ?? Number.POSITIVE_INFINITY);
    const dirtyBytes = tasks.reduce((sum, { changelog }) => sum + changelog.state.dirtyBytes, 0);
    const { memory } = this.resources;
    if (nowMs >= dueAtMs || dirtyBytes > memory.limitBytes / 2) {
      await this.commit();
      if (memory.isExceeded || nowMs >= (this.checkpointAtMs ?? nowMs + 1)) await this.checkpoint();
      await nextTurn();
    } else if (isBusy) {
      await this.member.ready();
      await nextTurn();
    } else {
      if (!hasUncommitted && !this.alarms.isLooking) this.restedAtMs = this.resources.wallClock.nowMs();
      await this.wakeup.wait(Math.min(dueAtMs - nowMs, sleepMs));
    }
  }

  /** Returns whether there may be more at hand. */
  private async process(stop: AbortSignal): Promise<boolean> {
    const assigned = [...this.tasks.values()];
    for (const { failure } of assigned) if (failure) throw failure.error;
    const attend = (): void => {
      for (const [index, watch] of this.watches.entries()) {
        watch.attend(assigned.flatMap(({ task, spec }) => (task && spec.stage.index === index ? [task] : [])));
      }
    };
    const untilMs = performance.now() + TURN_MS;
    let isBusy = true;
    try {
      attend();
      while (isBusy && performance.now() < untilMs) {
        isBusy = false;
        for (const { task } of assigned) if (task?.run()) isBusy = true;
      }
      attend();
    } catch (error) {
      if (!(error instanceof SchemaPending)) throw error;
      await this.commit();
      await loadSchema(this.resources, error.id, stop, (reason) => (this.stats.waitingFor = reason));
      return true;
    }
    return isBusy;
  }

  private async commit(): Promise<void> {
    const { outputs, drops } = this.shared;
    const running = [...this.tasks.values()].filter(({ task }) => task !== undefined);
    const changed = running.filter((task) => task.hasUncommitted);
    for (const { task } of running) task?.flush();
    // Loading a task can close windows with no record read; that too is a change.
    const toCommit = running.filter((task) => changed.includes(task) || task.changelog.state.dirtyCount > 0);
    if (toCommit.length === 0) return;
    this.committedAtMs = performance.now();
    for (const { changelog, spec } of toCommit)
      if (spec.stage.isStateful) changelog.write(outputs.to(changelog.partition.topic));
    const logTopic = this.resources.settings.processingLog?.topic ?? "";
    for (const entry of drops.entries.splice(0)) outputs.to(logTopic).writer(0).add(entry);
    outputs.flush();
    const produced = outputs.to(this.spec.plan.sink.topic).takeSentCount();
    const positions = toCommit.flatMap((task) => task.positions());
    const written = await this.member.commit(positions);

    for (const assigned of toCommit) {
      const { changelog, task, spec } = assigned;
      assigned.markCommitted(positions);
      const end = written.find(
        ({ topic, partition }) => topic === changelog.partition.topic && partition === spec.partition,
      );
      changelog.committedOffset = end?.offset ?? changelog.committedOffset;
      for (const feed of task?.feeds ?? []) {
        if (!this.topology.exchangeTopics.has(feed.topic)) this.stats.consumed += feed.processed;
        feed.processed = 0;
      }
    }
    this.stats.produced += produced;
    this.stats.lastCommitMs = Date.now();
    addCounts(this.stats.drops, drops.counts);
    drops.counts = {};
    this.checkpointAtMs ??= performance.now() + CHECKPOINT_EVERY_MS;
  }

  /** Follows a commit. */
  private async checkpoint(): Promise<void> {
    const { log, memory } = this.resources;
    this.checkpointAtMs = undefined;
    const positions = [...this.tasks.values()].flatMap((task) => task.positions());
    for (const { changelog } of this.tasks.values()) changelog.save();
    if (memory.isExceeded) memory.trim();
    const consumed = positions.filter(({ topic }) => this.topology.exchangeTopics.has(topic));
    await Promise.all(consumed.map((position) => log.purge(position, position.offset)));
  }

  private async sync(): Promise<void> {
    await this.commit();
    this.isSyncing = true;
    const { taskIds, positions } = await this.member.sync();
    this.isSyncing = false;
    for (const [id, task] of this.tasks) {
      if (taskIds.includes(id) && task.standsAt(positions)) continue;
      this.tasks.delete(id);
      await task.close();
    }
    const added = this.topology.tasks.filter(({ id }) => taskIds.includes(id) && !this.tasks.has(id));
    for (const spec of added) this.tasks.set(spec.id, new AssignedTask(spec, positions, this.shared));
  }
}
