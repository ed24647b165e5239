import { join } from "node:path";
import { WordCache } from "../../bytes/words.ts";
import type { TopicOutput } from "../../dataflow/outputs.ts";
import { FencedError, isSameTopic, type TopicPartition } from "../../log/log.ts";
import type { RecordBatch } from "../../log/record-batch.ts";
import { RecordCursor } from "../../log/record-cursor.ts";
import { changelogTopic } from "../../plan/stored-plan.ts";
import { Disk } from "../../state/disk.ts";
import { toDisk } from "../../state/stored-form.ts";
import { TaskState } from "../../state/task-state.ts";
import type { WriteBatch } from "../../state/write-batch.ts";
import { type Checkpoint, Follower } from "../follower.ts";
import type { Resources } from "../resources.ts";
import { queryDirectory, STATE_FILE_SUFFIX } from "./state-cleaner.ts";
import type { StageTask } from "./topology.ts";

function apply(batch: RecordBatch, _partition: number, writes: WriteBatch): void {
  const put = toDisk(writes);
  for (const record = new RecordCursor().open(batch); record.next(); )
    put(record.bytes, record.keyStart, record.keyEnd, record.bytes, record.valueStart, record.valueEnd);
}

/** Keeps one task's state in a compacted partition, and a copy of it on disk that spares a restart all but the tail. */
export class Changelog {
  readonly state: TaskState<Checkpoint>;
  readonly follower: Follower<undefined>;
  readonly partition: TopicPartition;
  private readonly words = new WordCache();

  constructor(resources: Resources, groupId: string, { id, stage, partition }: StageTask) {
    const disk = new Disk<Checkpoint>(join(queryDirectory(resources, groupId), id + STATE_FILE_SUFFIX));
    const topic = changelogTopic(groupId, stage.index);
    this.partition = { topic, partition };
    this.state = new TaskState(disk);
    this.follower = new Follower(resources.log, disk, topic, partition, { notes: undefined, apply });
  }

  /** The number of offsets that a server without the file would have to restore. */
  get length(): number {
    return this.follower.positions[0] ?? 0;
  }

  /** `topicId` is the one that the task has checked. If the topic is no longer that, the next session says what happened. */
  async restore(topicId: string | undefined, signal: AbortSignal): Promise<void> {
    const { follower } = this;
    if (!(await follower.open()) || !isSameTopic(topicId, follower.topicId))
      throw new FencedError(`Topic ${follower.topic} was deleted while the task started`);
    await follower.catchUp(signal);
  }

  /** Adds the changes since the last commit to the transaction. */
  write(output: TopicOutput): void {
    const nowMs = Date.now();
    const { words } = this;
    this.state.flush((key, _keyStart, keyEnd, value, start, end) => {
      const writer = output.writer(this.partition.partition);
      writer.begin(nowMs, words.of(key), keyEnd);
      writer.copyFrom(words.of(value), start, end);
      writer.end(end > start);
    });
  }

  /** `offset` is the one after the last change of the commit. */
  markCommitted(offset: number): void {
    this.follower.moveTo([offset]);
  }

  /** Call only right after a commit. */
  save(): void {
    if (this.state.hasUnsaved) this.state.save(this.follower);
  }
}
