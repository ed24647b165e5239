import { wordsOf } from "../../bytes/words.ts";
import { RecordDecoder } from "../../dataflow/record-decoder.ts";
import { KEYLESS_RECORD } from "../../dataflow/scan.ts";
import { isStray } from "../../dataflow/stray-keys.ts";
import type { DropReason } from "../../dataflow/task-context.ts";
import { isCutOff, type Origin } from "../../formats/connect/debezium.ts";
import { SchemaPending } from "../../formats/registry/schema-registry.ts";
import type { RecordPlace } from "../../log/fetch-records.ts";
import { LogError } from "../../log/log.ts";
import type { RecordBatch } from "../../log/record-batch.ts";
import { RecordCursor } from "../../log/record-cursor.ts";
import { everyUse } from "../../plan/needs.ts";
import { EntryPage } from "../../state/disk-codec.ts";
import { WriteBatch } from "../../state/write-batch.ts";
import { QUIRKS } from "../../types/quirks.ts";
import type { Row } from "../../types/value.ts";
import { type Applier, Follower } from "../follower.ts";
import { loadSchema, type Resources } from "../resources.ts";
import { isOddKey, withSkipped } from "./skipped-records.ts";
import {
  type CopyNotes,
  type CopySpec,
  copyDisk,
  headOf,
  openRow,
  windowEndOf,
  writeRow,
  writeRowKey,
} from "./table-copy.ts";
import { entriesIn } from "./table-reader.ts";

/** Keys turned out to be scattered after deletions were applied, which may hide older rows of other partitions. */
class MustReload extends Error {}

/** Keeps one table's copy up with its topic. */
export class TableCopier implements Applier<CopyNotes> {
  notes: CopyNotes = { horizonMs: 0, isScattered: false };
  private readonly follower: Follower<CopyNotes>;
  private readonly decoder: RecordDecoder;
  private readonly hasKeySchema: boolean;
  private readonly record = new RecordCursor();
  private retentionMs = -1;
  private latestMs = 0;
  private sweptToMs = 0;
  /** While the copy is catching up, and so is shown to nobody: whether it has applied a deletion. */
  private hasDeletedUnseen = false;

  constructor(
    private readonly spec: CopySpec,
    private readonly resources: Resources,
    private readonly signal: AbortSignal,
  ) {
    const { layout } = spec;
    this.follower = new Follower(resources.log, copyDisk(spec, resources.settings), layout.topic, undefined, this);
    this.hasKeySchema = resources.formats.get(layout.key.format)?.schemas !== undefined;
    // The value is read too, so that an unreadable record leaves the key's last good row in place.
    this.decoder = new RecordDecoder(
      layout,
      everyUse(layout.key.columns.length, "value"),
      everyUse(layout.value.columns.length, "skip"),
      {
        ...resources,
        settings: { [QUIRKS]: String(spec.hasQuirks) },
        drop: (reason, detail) => this.skip(reason, detail),
      },
    );
  }

  /** Follows the topic until the signal, or a failure. `onOpen` is called once the file holds nothing stale. */
  async run(onOpen: () => void): Promise<void> {
    const { follower, spec } = this;
    const { topic, window } = spec.layout;
    try {
      for (;;) {
        if (!(await follower.open())) throw new LogError(`Topic ${topic} does not exist`);
        if (!follower.disk.checkpoint()) this.notes = { ...this.notes, skipped: undefined, firstKey: undefined };
        if (window)
          this.retentionMs = spec.windowRetentionMs ?? (await this.resources.log.topicConfig(topic)).retentionMs;
        follower.save();
        onOpen();
        try {
          return await follower.follow(this.signal);
        } catch (error) {
          if (!(error instanceof MustReload)) throw error;
          follower.disk.clear();
        }
      }
    } finally {
      await follower.disk.close();
    }
  }

  async apply(batch: RecordBatch, partition: number, writes: WriteBatch): Promise<void> {
    for (const { skipped } = this.notes; ; this.notes = { ...this.notes, skipped }) {
      try {
        return this.put(batch, partition, writes);
      } catch (error) {
        if (!(error instanceof SchemaPending)) throw error;
        await loadSchema(this.resources, error.id, this.signal);
      }
    }
  }

  /** Readers skip expired windows, so deleting them can wait until it is worth a pass over the file. */
  beforeCheckpoint(): void {
    const { retentionMs } = this;
    if (this.follower.remaining === 0) this.hasDeletedUnseen = false;
    if (retentionMs < 0) return;
    const horizonMs = Math.max(this.notes.horizonMs, Math.min(this.latestMs, Date.now()) - retentionMs);
    this.notes = { ...this.notes, horizonMs };
    if (horizonMs <= this.sweptToMs + retentionMs / 2) return;
    this.deleteRows((row) => windowEndOf(row) < horizonMs);
    this.sweptToMs = horizonMs;
  }

  private deleteRows(isDoomed: (row: Buffer) => boolean): void {
    const { disk } = this.follower;
    const writes = new WriteBatch();
    for (const { key, value } of entriesIn(disk, {})) {
      if (!isDoomed(value)) continue;
      writes.copy(key);
      writes.endChange(writes.length - key.length, writes.length, false);
      if (writes.isFull) writes.writeTo(disk);
    }
    writes.writeTo(disk);
  }

  private put(batch: RecordBatch, partition: number, writes: WriteBatch): void {
    const { decoder, record } = this;
    const { layout, hasQuirks } = this.spec;
    const words = wordsOf(batch.records);
    record.partition = partition;
    for (record.open(batch); record.next(); ) {
      if (!decoder.read(record)) continue;
      if (decoder.event.isTruncation) {
        this.truncate(decoder.originOf(record), writes);
        continue;
      }
      if (record.keyStart < 0 || (hasQuirks && !decoder.hasKey)) {
        this.skip("null-key", KEYLESS_RECORD);
        continue;
      }
      if (!this.notes.firstKey)
        this.notes = { ...this.notes, firstKey: { isOdd: isOddKey(record, layout), place: this.place } };
      if (!this.notes.isScattered) this.checkHome(record);
      const { isScattered, truncation } = this.notes;
      const hasValue = decoder.hasValue && !(truncation && isCutOff(decoder.originOf(record), truncation));
      const start = writes.length;
      writeRowKey(
        writes,
        (layout.window ? [...decoder.key, decoder.windowStart, decoder.windowEnd] : decoder.key) as Row,
      );
      if (isScattered) writes.int32(partition);
      const keyEnd = writes.length;
      const isKept = hasValue || isScattered;
      const windowEndMs = layout.window ? decoder.windowEnd : 0;
      const head = { windowEndMs, partition, time: decoder.time, isDeleted: !hasValue, isScattered };
      if (isKept) writeRow(writes, head, record, words);
      else this.hasDeletedUnseen ||= this.follower.remaining > 0;
      writes.endChange(start, keyEnd, isKept);
      if (record.timestamp > this.latestMs) this.latestMs = record.timestamp;
    }
  }

  private get place(): RecordPlace {
    return { topic: this.spec.layout.topic, partition: this.record.partition, offset: this.record.offset };
  }

  private skip(reason: DropReason, detail: string): void {
    this.notes = { ...this.notes, skipped: withSkipped(this.notes.skipped, { reason, detail, place: this.place }) };
  }

  private truncate(truncation: Origin, pending: WriteBatch): void {
    const { decoder } = this;
    const [record, page] = [new RecordCursor(), new EntryPage()];
    pending.writeTo(this.follower.disk);
    this.deleteRows((row) => {
      if (headOf(row).isDeleted) return false;
      openRow(page.holdOnly(row), 0, record);
      return decoder.read(record) && isCutOff(decoder.originOf(record), truncation);
    });
    if (truncation[0] >= (this.notes.truncation?.[0] ?? 0)) this.notes = { ...this.notes, truncation };
  }

  private checkHome(record: RecordCursor): void {
    const partitions = this.follower.positions.length;
    if (partitions === 1) return;
    const isFramed = this.hasKeySchema && record.keyEnd - record.keyStart >= 5;
    const keySchemaId = isFramed ? record.bytes.readInt32BE(record.keyStart + 1) : undefined;
    if (keySchemaId !== undefined && this.notes.keySchemaId === undefined) this.notes = { ...this.notes, keySchemaId };
    if (keySchemaId === this.notes.keySchemaId && !isStray(record, this.spec.layout, partitions)) return;
    this.notes = { ...this.notes, keySchemaId: undefined, isScattered: true };
    if (this.hasDeletedUnseen) throw new MustReload();
  }
}
