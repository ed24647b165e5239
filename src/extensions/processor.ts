/** What `process()` takes, and what it gives to the code that it runs. */
import type { Columns, InputOf, RowOf } from "./columns.ts";

export type ProcessorRecord<Key, Value> = Readonly<{
  key: Key;
  /** Null for a record with no value, such as a table's deletion. */
  value: Value | null;
  timestampMs: number;
  /** Of the record as it was read. Null for a row that a table, a join or a processor made. */
  partition: number | null;
  offset: bigint | null;
  /** What `onRecord` forwards keeps them. */
  headers: readonly Readonly<{ key: string; value: Buffer | null }>[];
}>;

/** Stream time is the latest timestamp among the task's records, so it moves only while there is input. */
export type TimerClock = "stream" | "wall";

export type Timer<Key> = Readonly<{ key: Key; clock: TimerClock; atMs: number; name: string }>;

/** The named entries of the key in hand. What `get` gives is a copy: a change to it counts once it is `set`. */
export interface Store<Declared> {
  get(name: string): RowOf<Declared> | undefined;
  set(name: string, entry: InputOf<Declared>): void;
  delete(name: string): void;
  /** In the order of their names. */
  entries(): [name: string, entry: RowOf<Declared>][];
}

/** Valid until the callback returns. All of it concerns the key in hand. */
export interface ProcessorContext<Output, Stores> {
  readonly stores: { readonly [Name in keyof Stores]: Store<Stores[Name]> };
  readonly streamTimeMs: number;
  readonly wallClockMs: number;
  /** By default the timestamp is the record's or the stream timer's; for a wall-clock timer it is the stream time. */
  forward(value: InputOf<Output> | null, timestampMs?: number): void;
  /** A timer is known by its key, clock, time and name, so setting it again does nothing. */
  setTimer(clock: TimerClock, atMs: number, name?: string): void;
  cancelTimer(clock: TimerClock, atMs: number, name?: string): void;
}

export type StoreColumns = Readonly<Record<string, Columns>>;

/** A callback that throws has no effect, and is logged. */
export type Processor<Key, Value, Output, Stores> = Readonly<{
  /** The value columns of what it forwards. */
  output: Output;
  /** By store, the columns of an entry. */
  stores?: Stores;
  onRecord(record: ProcessorRecord<Key, Value>, context: ProcessorContext<Output, Stores>): void;
  onTimer?(timer: Timer<Key>, context: ProcessorContext<Output, Stores>): void;
}>;
