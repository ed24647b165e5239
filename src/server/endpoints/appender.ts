import { setImmediate as nextTurn } from "node:timers/promises";
import type { Log } from "../../log/log.ts";
import { type AddressedRecord, batchesOf } from "../../log/records.ts";

const WORTH_AN_APPEND_BYTES = 2 ** 20;
const MAX_WAITING_BYTES = 4 * 2 ** 20;
const BYTES_PER_RECORD_OBJECT = 200;

/** Appends records in order, one append at a time. Those that arrive during an append make up the next. */
export class Appender {
  /** How many records are durable. They are always the first ones. */
  stored = 0;
  private waiting: AddressedRecord[] = [];
  private waitingBytes = 0;
  private writing: Promise<void> | undefined;

  /** After `onFailure`, nothing more is written. */
  constructor(
    private readonly log: Log,
    private readonly listener: Readonly<{ onStored?(): void; onFailure(error: unknown): void }>,
  ) {}

  add(record: AddressedRecord): void {
    this.waiting.push(record);
    this.waitingBytes += (record.key?.length ?? 0) + (record.value?.length ?? 0) + BYTES_PER_RECORD_OBJECT;
  }

  /** Starts writing what was added, and resolves when there is room for more. */
  async proceed(): Promise<void> {
    if (this.waiting.length > 0) this.writing ??= this.write();
    if (this.waitingBytes > MAX_WAITING_BYTES) await this.writing;
  }

  async finish(): Promise<void> {
    await this.proceed();
    await this.writing;
  }

  /** Each append waits for the disk, so it is put off for as long as every turn of the event loop brings more. */
  private async gather(): Promise<void> {
    for (let seen = 0; seen < this.waitingBytes && this.waitingBytes < WORTH_AN_APPEND_BYTES; await nextTurn())
      seen = this.waitingBytes;
  }

  private async write(): Promise<void> {
    try {
      while (this.waiting.length > 0) {
        await this.gather();
        const records = this.waiting;
        [this.waiting, this.waitingBytes] = [[], 0];
        await this.log.append(batchesOf(records));
        this.stored += records.length;
        this.listener.onStored?.();
      }
      this.writing = undefined;
    } catch (error) {
      this.listener.onFailure(error);
    }
  }
}
