import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { PartitionOffsets } from "../../log/log.ts";
import type { Disk } from "../../state/disk.ts";
import { committedEnds, pollUntil } from "../../time/progress.ts";
import type { Resources } from "../resources.ts";
import type { WorkerHandle } from "../workers/workers.ts";
import { type CopyCheckpoint, type CopySpec, copiesDirectory, copyDisk, copyName } from "./table-copy.ts";

const MAX_AGE_MS = 2000;

type Copy = {
  worker: WorkerHandle;
  disk: Disk<CopyCheckpoint>;
  opened: Promise<void>;
  /** The copy holds all that its topic did at this time. */
  currentAtMs: number;
  refreshing?: Promise<void>;
  nextCheck?: Promise<boolean>;
  failure?: unknown;
};

function hasReached(copy: Copy, offsets: readonly PartitionOffsets[]): boolean {
  if (copy.failure) throw copy.failure;
  const positions = copy.disk.checkpoint()?.positions ?? [];
  return offsets.every(({ end }, partition) => positions[partition] >= end);
}

/** The copies of tables that pull queries read. Each starts with its table's first pull query, and a worker keeps it up. */
export class TableCopies {
  private readonly copies = new Map<string, Copy>();

  constructor(
    private readonly resources: Resources,
    private readonly pickWorker: () => WorkerHandle,
  ) {}

  /**
   * Resolves once the copy can answer: it holds all that its topic did a moment ago, so that a half-built or stale copy
   * is never shown, or with `mustBeCurrent`, all that it does now. Gives the file, open for this thread.
   */
  async ready(spec: CopySpec, mustBeCurrent: boolean, signal: AbortSignal): Promise<Disk<CopyCheckpoint>> {
    const copy = this.copies.get(copyName(spec)) ?? this.start(spec);
    if (mustBeCurrent || !this.isRecent(copy, spec)) await this.catchUp(copy, spec, signal, mustBeCurrent);
    return copy.disk;
  }

  /** As `ready`, but gives nothing instead of waiting for the copy. */
  async ifReady(spec: CopySpec, mustBeCurrent: boolean): Promise<Disk<CopyCheckpoint> | undefined> {
    const copy = this.copies.get(copyName(spec));
    if (!copy || copy.currentAtMs < 0) return undefined;
    const isReady = mustBeCurrent ? await this.isCurrent(copy, spec) : this.isRecent(copy, spec);
    return isReady ? copy.disk : undefined;
  }

  /** The check costs more than a lookup, so queries that start together share one, made after they have all asked. */
  private isCurrent(copy: Copy, spec: CopySpec): Promise<boolean> {
    copy.nextCheck ??= Promise.resolve().then(async () => {
      copy.nextCheck = undefined;
      return hasReached(copy, await this.resources.log.offsets(spec.layout.topic));
    });
    return copy.nextCheck;
  }

  private isRecent(copy: Copy, spec: CopySpec): boolean {
    const ageMs = performance.now() - copy.currentAtMs;
    if (ageMs > MAX_AGE_MS / 2 && ageMs <= MAX_AGE_MS && !copy.refreshing) {
      // Ahead of time, so that a steady stream of queries never waits. If it fails, a later query is told why.
      copy.refreshing = this.catchUp(copy, spec, AbortSignal.timeout(MAX_AGE_MS))
        .catch(() => {})
        .then(() => (copy.refreshing = undefined));
    }
    return ageMs <= MAX_AGE_MS;
  }

  private async catchUp(copy: Copy, spec: CopySpec, signal: AbortSignal, waitsForAll = false): Promise<void> {
    const askedAtMs = performance.now();
    const [offsets] = await Promise.all([
      committedEnds(this.resources.log, spec.layout.topic, waitsForAll, signal),
      copy.opened,
    ]);
    await pollUntil(() => hasReached(copy, offsets), signal);
    copy.currentAtMs = Math.max(copy.currentAtMs, askedAtMs);
  }

  /** Stops keeping the copy, and deletes it. */
  async delete(spec: CopySpec): Promise<void> {
    const name = copyName(spec);
    const copy = this.copies.get(name);
    this.copies.delete(name);
    await copy?.worker.call("stopCopy", name);
    await (copy?.disk ?? copyDisk(spec, this.resources.settings)).delete();
  }

  /** Deletes the files of every other copy, such as that of a table which was dropped while this server was down. */
  keepOnly(specs: readonly CopySpec[]): void {
    const directory = copiesDirectory(this.resources.settings);
    const kept = new Set([...specs.map(copyName), ...this.copies.keys()]);
    for (const file of existsSync(directory) ? readdirSync(directory) : [])
      if (!kept.has(file.split(".")[0])) rmSync(join(directory, file), { force: true });
  }

  async close(): Promise<void> {
    await Promise.all([...this.copies.values()].map(({ disk }) => disk.close()));
  }

  /** A copy that fails is forgotten, so that the next pull query starts it again and waits for it. */
  private start(spec: CopySpec): Copy {
    const name = copyName(spec);
    const worker = this.pickWorker();
    const copy: Copy = {
      worker,
      disk: copyDisk(spec, this.resources.settings),
      opened: worker.call("startCopy", spec),
      currentAtMs: Number.NEGATIVE_INFINITY,
    };
    this.copies.set(name, copy);
    copy.opened
      .then(() => worker.call("copyEnded", name))
      .catch((error) => {
        copy.failure = error;
        if (this.copies.get(name) === copy) this.copies.delete(name);
        return copy.disk.close();
      });
    return copy;
  }
}
