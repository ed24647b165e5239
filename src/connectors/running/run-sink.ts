import { setImmediate as nextTurn } from "node:timers/promises";
import type { Log, PartitionReader, Position, TopicPartition } from "../../log/log.ts";
import type { StoredRecord } from "../../log/record-batch.ts";
import { recordsOf } from "../../log/record-cursor.ts";
import { batchesOf } from "../../log/records.ts";
import { Wakeup } from "../../log/wakeup.ts";
import { ValueError } from "../../types/value.ts";
import type { ConfiguredSink } from "../configure.ts";
import type { Reject, SinkRecord, SinkTask } from "../connector.ts";
import { ConnectorError } from "../errors.ts";
import { RecordReader } from "../records/record-reader.ts";
import type { Turn } from "./turn.ts";

const BATCH_BYTES = 4 * 2 ** 20;
/** A sink with nothing to write counts as well after this long, when records that it failed at would have come again. */
const IDLE_MS = 1000;
/** When its turn ends, a sink has this long to finish the batch in hand, so that none of it is written twice. */
const FINISH_MS = 5000;

/** `topicId` is committed with the offset, which means nothing in another topic of the same name. */
export type SinkInput = TopicPartition & Readonly<{ topicId: string }>;

type Taken = StoredRecord & TopicPartition;

export async function sinkInputs(topics: readonly string[], log: Log): Promise<SinkInput[]> {
  const inputs: SinkInput[] = [];
  for (const topic of topics) {
    const info = await log.describeTopic(topic);
    if (!info) throw new ConnectorError(`Topic ${topic} does not exist`);
    for (let partition = 0; partition < info.partitions; partition++)
      inputs.push({ topic, partition, topicId: info.id });
  }
  return inputs;
}

/** One partition, handed out record by record. */
class Feed {
  private waiting: StoredRecord[] = [];
  committed: number;

  constructor(
    private readonly input: SinkInput,
    readonly reader: PartitionReader,
  ) {
    this.committed = reader.position;
  }

  next(): Taken | undefined {
    for (;;) {
      const record = this.waiting.pop();
      if (record) return { ...record, ...this.input };
      const batch = this.reader.take();
      if (!batch) return undefined;
      this.waiting = [...recordsOf(batch)].reverse();
    }
  }

  get position(): Position {
    const { topic, partition, topicId } = this.input;
    return { topic, partition, offset: this.waiting.at(-1)?.offset ?? this.reader.position, metadata: topicId };
  }
}

/** Invariant: an offset commits only after the target has every record before it. */
class SinkRun {
  private readonly feeds: Feed[] = [];
  private readonly wakeup = new Wakeup();
  private readonly reader: RecordReader;

  constructor(
    private readonly connector: ConfiguredSink,
    private readonly task: SinkTask,
    private readonly turn: Turn,
  ) {
    this.reader = new RecordReader(connector.converters, turn.host);
  }

  async run(inputs: readonly SinkInput[]): Promise<void> {
    const { signal, member } = this.turn;
    signal.addEventListener("abort", this.wakeup.notify);
    try {
      for (const topic of this.connector.topics) await this.openFeeds(inputs.filter((input) => input.topic === topic));
      for (const startedAtMs = Date.now(); !signal.aborted; ) {
        const taken = this.take();
        if (taken.length > 0) await this.deliver(taken);
        const moved = this.feeds.filter((feed) => feed.position.offset !== feed.committed);
        if (moved.length > 0) await member.commit(moved.map((feed) => feed.position));
        for (const feed of moved) feed.committed = feed.position.offset;
        if (taken.length > 0 || Date.now() - startedAtMs >= IDLE_MS) this.turn.succeeded(this.connector.topics);
        await (taken.length > 0 ? nextTurn() : this.wakeup.wait(IDLE_MS));
      }
    } finally {
      for (const { reader } of this.feeds) reader.close();
    }
  }

  private async openFeeds(inputs: readonly SinkInput[]): Promise<void> {
    const { log } = this.turn.host.resources;
    const [{ topic, topicId }] = inputs;
    const offsets = await log.offsets(topic);
    const committed = this.turn.positions.filter((each) => each.topic === topic && each.metadata === topicId);
    for (const input of inputs) {
      const from = committed.find(({ partition }) => partition === input.partition)?.offset;
      this.feeds.push(new Feed(input, log.read(input, from ?? offsets[input.partition].start, this.wakeup.notify)));
    }
  }

  /** Starts with another partition each time, so that none starves. */
  private take(): Taken[] {
    const taken: Taken[] = [];
    let bytes = 0;
    this.feeds.push(...this.feeds.splice(0, 1));
    for (const feed of this.feeds) {
      while (taken.length < this.connector.sink.batchRecords && bytes < BATCH_BYTES) {
        const record = feed.next();
        if (!record) break;
        taken.push(record);
        bytes += (record.key?.length ?? 0) + (record.value?.length ?? 0);
      }
    }
    return taken;
  }

  private async deliver(taken: readonly Taken[]): Promise<void> {
    const { transform, toleratesErrors, deadLetterTopic } = this.connector;
    const { host, member } = this.turn;
    const nameOf = ({ topic, partition, offset }: Parameters<Reject>[0]): string =>
      `offset ${offset} of topic ${topic}, partition ${partition}`;
    const reasons = new Map<string, string>();
    const reject: Reject = (record, reason) => {
      const problem = `The record at ${nameOf(record)}, cannot be delivered: ${reason}`;
      if (!toleratesErrors)
        throw new ConnectorError(problem, undefined, "To skip such records, set errors.tolerance to all.");
      host.warn(problem);
      reasons.set(nameOf(record), problem);
    };
    const records: SinkRecord[] = [];
    for (const record of taken) {
      try {
        const data = await host.resources.schemas.withSchemas(() => this.reader.read(record.topic, record));
        records.push(transform({ ...record, ...data }));
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        reject(record, error.message);
      }
    }
    if (records.length > 0) await this.task.put(records, reject);
    if (!deadLetterTopic || reasons.size === 0) return;
    await host.openTopic(deadLetterTopic, { partitions: 1 });
    const letters = taken.flatMap((record) => {
      const reason = reasons.get(nameOf(record));
      if (reason === undefined) return [];
      const headers = [...record.headers, { key: "__connect.errors.exception.message", value: Buffer.from(reason) }];
      return [{ ...record, topic: deadLetterTopic, partition: 0, headers }];
    });
    for (const batch of batchesOf(letters)) member.send(batch);
  }
}

export async function runSink(connector: ConfiguredSink, inputs: readonly SinkInput[], turn: Turn): Promise<void> {
  const cutting = new AbortController();
  turn.signal.addEventListener("abort", () => setTimeout(() => cutting.abort(), FINISH_MS).unref());
  const task = await connector.sink.open(cutting.signal);
  try {
    await new SinkRun(connector, task, turn).run(inputs);
  } finally {
    await task.close?.();
  }
}
