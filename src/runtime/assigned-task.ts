import { join } from "node:path";
import type { Outputs } from "../dataflow/outputs.ts";
import { compileStage, detachedContext, type ExchangeNeeds, type Stage } from "../dataflow/stages.ts";
import type { Position, TaskSpec } from "../log/log.ts";
import { Disk } from "../state/disk.ts";
import { TaskState } from "../state/task-state.ts";
import { Changelog, type Checkpoint } from "./changelog.ts";
import type { Drops } from "./drops.ts";
import { Feed } from "./feed.ts";
import { endsOf, progressOf, progressText } from "./progress.ts";
import { changelogTopic, exchangeTopic, type QuerySpec } from "./query-spec.ts";
import { type Resources, reporting } from "./resources.ts";
import { Task, TaskView } from "./task.ts";

export type StageTask = TaskSpec & Readonly<{ stage: Stage; partition: number }>;

/** What the tasks of one query share in one worker, for as long as it stays in the group. */
export type Shared = Readonly<{
  spec: QuerySpec;
  resources: Resources;
  exchanges: ExchangeNeeds;
  outputs: Outputs;
  drops: Drops;
  wake(): void;
}>;

export const STATE_FILE_SUFFIX = ".mdb";

export function queryDirectory({ settings }: Pick<Resources, "settings">, groupId: string): string {
  return join(settings.stateDirectory, "queries", groupId);
}

const positionsText = (positions: readonly Position[]): string =>
  JSON.stringify(positions.map(({ topic, offset, metadata }) => [topic, offset, metadata]).sort());

/** A task of a persistent query that this worker owns: restored first, then running. */
export class AssignedTask {
  readonly changelog: Changelog;
  /** Absent while the state is being restored. */
  task: Task | undefined;
  failure: { error: unknown } | undefined;
  private readonly closing = new AbortController();
  private readonly started: Promise<void>;
  private committed: string;

  constructor(
    readonly spec: StageTask,
    positions: readonly Position[],
    private readonly shared: Shared,
  ) {
    const { resources } = shared;
    const { groupId } = shared.spec;
    const path = join(queryDirectory(resources, groupId), spec.id + STATE_FILE_SUFFIX);
    const state = new TaskState(new Disk<Checkpoint>(path));
    this.changelog = new Changelog(state, {
      topic: changelogTopic(groupId, spec.stage.index),
      partition: spec.partition,
    });
    this.committed = positionsText(this.own(positions));
    this.started = this.start(this.own(positions))
      .catch((error) => {
        this.failure = { error };
      })
      .finally(shared.wake);
  }

  /** An alarm changes state with no record read. */
  get hasUncommitted(): boolean {
    if (this.task === undefined) return false;
    return this.changelog.state.dirtyCount > 0 || positionsText(this.positions()) !== this.committed;
  }

  /** Whether nobody else has moved the task on since our last commit. */
  standsAt(positions: readonly Position[]): boolean {
    return positionsText(this.own(positions)) === this.committed;
  }

  positions(): Position[] {
    const { task } = this;
    const metadata = task ? progressText(task.progress) : "";
    return (
      task?.feeds.map(({ topic, partition, position }) => ({ topic, partition, offset: position, metadata })) ?? []
    );
  }

  markCommitted(positions: readonly Position[]): void {
    if (this.task) this.committed = positionsText(this.own(positions));
  }

  /** Drops whatever is not on disk. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.started;
    this.task?.close();
    this.shared.resources.memory.remove(this.changelog.state);
    await this.changelog.state.disk.close();
  }

  private own(positions: readonly Position[]): Position[] {
    return positions.filter(
      ({ topic, partition }) =>
        partition === this.spec.partition && this.spec.inputs.some((input) => input.topic === topic),
    );
  }

  private async start(positions: readonly Position[]): Promise<void> {
    const { spec, resources, exchanges, outputs, drops, wake } = this.shared;
    const { stage, partition, inputs } = this.spec;
    const { log } = resources;
    const { state } = this.changelog;
    if (stage.isStateful) await this.changelog.restore(log, this.closing.signal);
    if (positions.length === 0 && state.disk.checkpoint()) {
      throw new Error(
        `The positions of consumer group ${spec.groupId} are gone but its state is not, so input would count twice. ` +
          "Set them with Kafka's tools, or drop the query's stream or table and create it again.",
      );
    }
    const ends = await endsOf(
      log,
      inputs.map(({ topic }) => topic),
    );
    const view = new TaskView();
    const pipeline = compileStage(spec.plan, stage, exchanges, {
      ...detachedContext({ ...resources, settings: spec.settings.functions }),
      ...reporting(drops, view),
      state,
      outputs,
      partition,
      createdAtMs: spec.createdAtMs,
      mergesUpdates: spec.settings.mergesUpdates,
      idleTimeoutMs: spec.settings.idleTimeoutMs,
      exchangeTopic: (id) => exchangeTopic(spec.groupId, id),
    });
    const feeds = inputs.map(({ topic }) => {
      const { start = 0, end = 0 } = ends.get(topic)?.[partition] ?? {};
      const least = Object.hasOwn(spec.startOffsets, topic) ? spec.startOffsets[topic][partition] : undefined;
      const committed = positions.find((position) => position.topic === topic)?.offset;
      const reader = log.read({ topic, partition }, Math.max(committed ?? least ?? start, least ?? 0), wake);
      const feed = new Feed(
        pipeline.inputs.filter((input) => input.topic === topic),
        partition,
        reader,
      );
      feed.knownEnd = end;
      if (stage.isStateful) feed.releasedEnd = 0;
      return feed;
    });
    this.task = new Task(pipeline, feeds, view, progressOf(positions[0]));
    if (!stage.isStateful) this.task.setHeld(false);
    resources.memory.add(state);
  }
}
