import { compileStage } from "../../dataflow/compile.ts";
import type { Outputs } from "../../dataflow/outputs.ts";
import { LogError, type Position, TopicReplacedError } from "../../log/log.ts";
import { exchangeTopic } from "../../plan/stored-plan.ts";
import { trustedScans } from "../../planner/physical/strays.ts";
import { NO_PROGRESS, progressOf, progressText } from "../../time/progress.ts";
import { Drops } from "../drops.ts";
import { PartitionFeed } from "../feed.ts";
import type { QuerySpec } from "../query-spec.ts";
import { alarmsIn } from "../replacing/handed-clocks.ts";
import type { Resources } from "../resources.ts";
import { runningContext } from "../running-context.ts";
import type { DeadLetters } from "../tally/dead-letters.ts";
import type { ProcessingLog } from "../tally/processing-log.ts";
import { withoutTally } from "../tally/tally.ts";
import { TaskTally } from "../tally/task-tally.ts";
import { Task } from "../task.ts";
import { Changelog } from "./changelog.ts";
import { acceptsLoss, startOf } from "./lost-records.ts";
import type { StageTask, Topology } from "./topology.ts";
import { committedStamps, holdsItsRows, refill, replacedSince, stampsText, writtenTopics } from "./written-topics.ts";

/** What the tasks of one query share in one worker, for as long as it stays in the group. */
export type Shared = Readonly<{
  spec: QuerySpec;
  topology: Topology;
  resources: Resources;
  outputs: Outputs;
  processingLog: ProcessingLog;
  deadLetters?: DeadLetters;
  wake(): void;
}>;

const positionsText = (positions: readonly Position[]): string =>
  JSON.stringify(positions.map(({ topic, offset, metadata }) => [topic, offset, withoutTally(metadata)]).sort());

/** A task of a persistent query that this worker owns: restored first, then running. */
export class AssignedTask {
  readonly tally: TaskTally;
  /** Absent while the state is being restored. */
  task: Task | undefined;
  failure: { error: unknown } | undefined;
  private readonly closing = new AbortController();
  private readonly started: Promise<void>;
  private committed: string;
  /** For the topics that it writes, as committed and as they are. A table that is being refilled keeps the former. */
  private readonly stamps: Readonly<{ former: string; present: string }>;

  /** `positions` are those of the whole group. A standby that is promoted brings its `changelog`, with the file open. */
  constructor(
    readonly spec: StageTask,
    positions: readonly Position[],
    private readonly shared: Shared,
    readonly changelog = new Changelog(shared.resources, shared.spec.groupId, spec),
  ) {
    const present = stampsText(writtenTopics(shared.spec, spec.stage), shared.topology.topicIds);
    this.stamps = { former: committedStamps(this.own(positions)), present };
    this.committed = positionsText(this.own(positions));
    this.tally = new TaskTally(shared.spec.plan.root, this.own(positions), new Drops(shared.spec.settings, shared));
    this.started = this.start(positions)
      .catch((error) => {
        this.failure = { error };
      })
      .finally(shared.wake);
  }

  /** An alarm changes state with no record read. */
  get hasUncommitted(): boolean {
    if (this.task === undefined) return false;
    if (this.task.preamble || this.task.feeds.some(({ processed }) => processed > 0)) return true;
    return this.changelog.state.isDirty || positionsText(this.positions()) !== this.committed;
  }

  /** Whether nobody else has moved the task on since our last commit. */
  standsAt(positions: readonly Position[]): boolean {
    return positionsText(this.own(positions)) === this.committed;
  }

  positions(): Position[] {
    const { task } = this;
    if (!task) return [];
    const metadata = progressText(task.progress) + (task.preamble ? this.stamps.former : this.stamps.present);
    return task.feeds.map(({ topic, partition, position, reader }) => ({
      topic,
      partition,
      offset: position,
      metadata,
      lineage: reader?.lineage,
    }));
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

  /** Throws if one has lost what the query cannot do without. Gives whether the table's topic must be filled again. */
  private checkWrittenTopics(): boolean {
    const { spec, topology } = this.shared;
    const written = writtenTopics(spec, this.spec.stage);
    // With no id to compare, the task would take a topic that is created a moment later for the one that it had.
    const gone = written.find((topic) => !topology.topicIds.has(topic));
    if (gone === this.changelog.partition.topic)
      throw new LogError(`The changelog topic ${gone} is gone, and the query's state with it`);
    if (gone !== undefined) throw new LogError(`Topic ${gone} does not exist`);
    const replaced = replacedSince(this.stamps.former, written, topology.topicIds);
    const canRefill = (topic: string): boolean => topic === spec.plan.sink.topic && holdsItsRows(spec.plan.root);
    const lost = replaced.find((topic) => !canRefill(topic));
    if (lost !== undefined && !acceptsLoss(spec)) throw new TopicReplacedError(lost);
    return replaced.some(canRefill);
  }

  private async start(all: readonly Position[]): Promise<void> {
    const { spec, topology, resources, outputs, wake } = this.shared;
    const { drops, rowCounts } = this.tally;
    const { stage, partition, inputs } = this.spec;
    const { log } = resources;
    const { state } = this.changelog;
    const positions = this.own(all);
    const mustRefill = this.checkWrittenTopics();
    if (stage.isStateful)
      await this.changelog.restore(topology.topicIds.get(this.changelog.partition.topic), this.closing.signal);
    const hasState = stage.isStateful && state.disk.checkpoint() !== undefined;
    // Once its scans are shuffled, a stage that has state reads topics that are new. The scans' positions stay.
    const hasPositions = all.some((position) => position.partition === partition);
    // A topic's positions are deleted with it.
    const hasNewInputs = acceptsLoss(spec) && inputs.every(({ topic }) => spec.newTopics?.includes(topic));
    if (hasState && !hasPositions && !hasNewInputs) {
      throw new Error(
        `The positions of consumer group ${spec.groupId} are gone but its state is not, so input would count twice. ` +
          "Set them with Kafka's tools, or drop the query's stream or table and create it again.",
      );
    }
    const offsets = await Promise.all(inputs.map(async ({ topic }) => (await log.offsets(topic))[partition]));
    const starts = await Promise.all(
      inputs.map(({ topic }, index) => {
        const input = {
          topic,
          partition,
          topicId: topology.topicIds.get(topic) ?? "",
          first: offsets[index].start,
        };
        return startOf(
          input,
          positions.find((position) => position.topic === topic),
          spec,
          log,
        );
      }),
    );
    const context = {
      ...runningContext(resources, spec.settings, state, drops, spec.plan.root),
      rowCounts,
      outputs,
      partition,
      createdAtMs: spec.createdAtMs,
      trustedScans: resources.settings.usesOnePartition ? [] : trustedScans(spec.plan),
      exchangeTopic: (id: number) => exchangeTopic(spec.groupId, id),
    };
    const task = new Task(compileStage(spec.plan, stage, context));
    task.alarms = alarmsIn(spec, stage, partition, task);
    const progress = positions.map(progressOf).find((found) => found !== NO_PROGRESS);
    task.time.resume(progress ?? NO_PROGRESS);
    // With no watermark to go by, the clocks must not fall back and open windows that have closed.
    if (!progress) for (const clock of task.time.clocks) clock.jumpTo(clock.latest);
    if (!stage.isStateful) task.time.raiseWatermark(Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY);
    task.read(
      inputs.map(({ topic }, index) => {
        const reader = log.read({ topic, partition }, starts[index].offset, wake, starts[index].lineage);
        const readings = task.pipeline.inputs.filter((input) => input.topic === topic);
        const feed = new PartitionFeed(readings, partition, reader);
        feed.knownEnd = offsets[index].end;
        if (stage.isStateful) feed.alignedEnd = 0;
        return feed;
      }),
    );
    if (mustRefill) task.preamble = refill(task.pipeline, stage);
    this.task = task;
    if (stage.isStateful) resources.memory.add(state, wake);
  }
}
