import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Input } from "../dataflow/change.ts";
import { Pipeline } from "../dataflow/pipeline.ts";
import { detachedContext } from "../dataflow/stages.ts";
import { SchemaPending } from "../formats/registry/schema-registry.ts";
import { RecordCursor } from "../log/record-cursor.ts";
import { batchesOf } from "../log/records.ts";
import { Wakeup } from "../log/wakeup.ts";
import { nodesOf, scansOf } from "../planner/plan.ts";
import type { TransientPlan } from "../planner/query/transient.ts";
import { Disk } from "../state/disk.ts";
import { TaskState } from "../state/task-state.ts";
import { Alarms } from "./alarms.ts";
import { Drops } from "./drops.ts";
import { Feed } from "./feed.ts";
import { NO_PROGRESS } from "./progress.ts";
import type { RunSettings } from "./query-spec.ts";
import { loadSchema, type Resources, reporting } from "./resources.ts";
import { collectResults, type ResultRow } from "./results.ts";
import { StageWatch } from "./stage-watch.ts";
import { type CopyCheckpoint, type CopySpec, copyDisk, openRow } from "./table-copy.ts";
import { type RowRange, readRows } from "./table-reader.ts";
import { Task, TaskView } from "./task.ts";
import type { Upstreams } from "./upstream.ts";

const TURN_MS = 5;
const ROWS_PER_REPLY = 4096;

/** A push or pull query, ready to run. Plain data. */
export type TransientSpec = Readonly<{
  id: string;
  plan: TransientPlan;
  settings: RunSettings;
  /** By topic and partition: where to start, and where the topic ended when the query came. */
  offsets: ReadonlyMap<string, readonly Readonly<{ from: number; end: number }>[]>;
  /** By scan, in the order of `scansOf`: what to read of a table's copy. */
  snapshots: readonly (Readonly<{ copy: CopySpec; range: RowRange }> | undefined)[];
  upstreams: Upstreams;
}>;

/** What one step of a query found: more to do at once, nothing until woken, or a schema to load first. */
type Pause = "busy" | "idle" | SchemaPending;

/** Runs a push or pull query as one task over all partitions. It works only while a reply is awaited, so a slow client costs nothing. */
export class TransientRun {
  private rows: ResultRow[] = [];
  private remaining: number;
  private heldBytes = 0;
  private weighAtMs = 0;
  private sleepMs = Number.POSITIVE_INFINITY;
  private readonly state: TaskState<true>;
  private readonly drops: Drops;
  private readonly task: Task;
  private readonly wakeup = new Wakeup();
  private readonly closing = new AbortController();
  private readonly disks: Disk<CopyCheckpoint>[] = [];
  private readonly steps: Generator<Pause>;

  constructor(
    private readonly spec: TransientSpec,
    private readonly resources: Resources,
  ) {
    const { plan, settings } = spec;
    const view = new TaskView();
    this.remaining = plan.limit ?? Number.POSITIVE_INFINITY;
    this.state = new TaskState(new Disk(join(resources.settings.stateDirectory, "transient", randomUUID())));
    this.drops = new Drops(spec.id, settings, plan.isPull ? undefined : resources.settings.processingLog);
    const pipeline = new Pipeline({
      ...detachedContext({ ...resources, settings: settings.functions }),
      ...reporting(this.drops, view),
      state: this.state,
      mergesUpdates: settings.mergesUpdates,
      idleTimeoutMs: settings.idleTimeoutMs,
      hold: (bytes) => this.hold(bytes),
    });
    collectResults(plan, (row) => this.remaining-- > 0 && this.rows.push(row), pipeline);
    this.task = new Task(pipeline, this.openFeeds(pipeline.inputs), view, NO_PROGRESS);
    this.steps = plan.isPull ? this.pull(pipeline) : this.push();
    if (!plan.isPull) resources.memory.add(this.state);
  }

  /** The next rows, or undefined when there are no more. */
  async next(): Promise<ResultRow[] | undefined> {
    const { signal } = this.closing;
    for (let untilMs = performance.now() + TURN_MS; !signal.aborted && this.remaining > 0; ) {
      const { done, value: pause } = this.steps.next();
      if (done || this.rows.length >= ROWS_PER_REPLY) break;
      if (pause === "busy" && performance.now() < untilMs) continue;
      if (pause instanceof SchemaPending) await loadSchema(this.resources, pause.id, signal);
      else if (this.rows.length > 0) break;
      else await (pause === "idle" ? this.wakeup.wait(this.sleepMs) : nextTurn());
      untilMs = performance.now() + TURN_MS;
    }
    const rows = this.rows;
    this.rows = [];
    return rows.length > 0 && !signal.aborted ? rows : undefined;
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.wakeup.notify();
    this.task.close();
    this.resources.memory.remove(this.state);
    await Promise.all([this.state.disk.delete(), ...this.disks.map((disk) => disk.close())]);
  }

  private get isStateful(): boolean {
    return nodesOf(this.spec.plan.root).some((node) => "id" in node);
  }

  private openFeeds(inputs: readonly Input[]): Feed[] {
    const { log } = this.resources;
    const { isPull } = this.spec.plan;
    const isOrdered = !isPull && this.isStateful;
    return [...this.spec.offsets].flatMap(([topic, partitions]) => {
      const readings = inputs.filter(
        (input) => input.topic === topic && !(input.node.kind === "scan" && input.node.isSnapshot),
      );
      return partitions.map(({ from, end }, partition) => {
        const feed = new Feed(
          readings,
          partition,
          log.read({ topic, partition }, from, this.wakeup.notify),
          isPull ? end : undefined,
        );
        feed.knownEnd = end;
        if (isOrdered) feed.releasedEnd = 0;
        return feed;
      });
    });
  }

  private hold(bytes: number): void {
    const limit = this.resources.settings.pullMemoryBytes;
    this.heldBytes += bytes;
    if (this.heldBytes + Math.max(this.state.cachedBytes, this.state.dirtyBytes) <= limit) return;
    throw new Error(
      `The pull query needs more than its ${Math.round(limit / 2 ** 20)} MiB of memory. Filter it further, add a LIMIT, ` +
        "or keep the result up to date with CREATE TABLE … AS SELECT.",
    );
  }

  /** Groups grow in place, and only encoding them tells by how much. That gets a tenth of the time at most. */
  private weighState(): void {
    const startMs = performance.now();
    if (startMs >= this.weighAtMs) {
      this.state.flush();
      this.weighAtMs = startMs + 1 + 10 * (performance.now() - startMs);
    }
    this.hold(0);
  }

  /** Does `work`, again after each schema that it has to wait for. */
  private *withSchemas<Result>(work: () => Result): Generator<Pause, Result> {
    for (;;) {
      try {
        return work();
      } catch (error) {
        if (!(error instanceof SchemaPending)) throw error;
        yield error;
      }
    }
  }

  private *pull({ inputs, operators }: Pipeline): Generator<Pause> {
    const cursor = new RecordCursor();
    for (const [index, scan] of scansOf(this.spec.plan.root).entries()) {
      const snapshot = this.spec.snapshots[index];
      const input = inputs.find(({ node }) => node === scan);
      if (!snapshot || !input) continue;
      const disk = copyDisk(snapshot.copy, this.resources.settings);
      this.disks.push(disk);
      for (const [partition, row] of readRows(disk, snapshot.range, scan.window !== undefined)) {
        cursor.partition = partition;
        openRow(row, cursor);
        yield* this.withSchemas(() => input.process(cursor));
        this.weighState();
        yield "busy";
      }
    }
    while (!this.task.feeds.every(({ hasEnded }) => hasEnded)) {
      const isBusy = yield* this.withSchemas(() => this.task.run());
      this.weighState();
      yield isBusy || this.task.feeds.every(({ hasEnded }) => hasEnded) ? "busy" : "idle";
    }
    for (const operator of operators) {
      for (const _ of operator.finish?.() ?? []) {
        this.weighState();
        yield "busy";
      }
    }
  }

  private *push(): Generator<Pause> {
    const { task, state, resources, spec } = this;
    const { log, memory } = resources;
    const { commitIntervalMs } = spec.settings;
    const options = {
      log,
      isStateful: this.isStateful,
      intervalMs: commitIntervalMs / 2,
      signal: this.closing.signal,
      wake: this.wakeup.notify,
    };
    const watch = new StageWatch(options, spec.upstreams);
    const alarms = new Alarms({ ...options, wallClock: resources.wallClock, upstreams: () => spec.upstreams });
    for (let flushAtMs = 0; ; ) {
      watch.attend([task]);
      const isBusy = yield* this.withSchemas(() => task.run());
      watch.attend([task]);
      this.sleepMs = alarms.ring([task]);
      if (!isBusy || performance.now() >= flushAtMs) {
        flushAtMs = performance.now() + commitIntervalMs;
        task.flush();
        state.flush();
        if (memory.isExceeded && state.hasUnsaved) state.save(() => true);
        if (memory.isExceeded) memory.trim();
        this.writeProcessingLog();
      }
      yield isBusy ? "busy" : "idle";
    }
  }

  /** Nothing waits for these entries, and a failure to write them is no reason to end the query. */
  private writeProcessingLog(): void {
    const topic = this.resources.settings.processingLog?.topic ?? "";
    const entries = this.drops.entries.splice(0).map((entry) => ({ ...entry, topic, partition: 0 }));
    if (entries.length > 0) this.resources.log.append(batchesOf(entries)).catch(() => {});
  }
}
