/** The typed builder of pipelines. It only records steps; the planner turns them into the nodes that SQL gives. */
import { type Columns, fieldsOf, type InputOf, type RowOf } from "./columns.ts";
import type { Processor, StoreColumns } from "./processor.ts";
import type { Grouping, Pipeline, SinkProperties, Step, StepOf, Windows } from "./steps.ts";

type None = Record<never, never>;
type Bounds = { WINDOWSTART: bigint; WINDOWEND: bigint };
type NameIn<Key, Value> = Exclude<keyof (Key & Value), keyof Bounds> & string;
type Picked<Key, Value, Name extends string> = Pick<Key & Value, Name & keyof (Key & Value)>;
type Others<Key, Value, Name extends string> = Omit<Key & Value, Name | keyof Bounds>;

/** The columns that a pipeline reads of a stream or table. They are checked against the catalog. */
export type SourceColumns<Key, Value> = Readonly<{ key?: Key; value: Value }>;

/** `remove` is needed to aggregate a table, and `merge` for sessions. */
export type Aggregator<Key, Value, Output> = Readonly<{
  initial(): InputOf<Output>;
  add(total: RowOf<Output>, value: Value, key: Key): InputOf<Output>;
  remove?(total: RowOf<Output>, value: Value, key: Key): InputOf<Output>;
  merge?(earlier: RowOf<Output>, later: RowOf<Output>): InputOf<Output>;
}>;

export type StreamJoin = Readonly<{ type?: "inner" | "left" | "full"; withinMs: number; graceMs: number }>;

function callback(code: unknown): StepOf<"filter">["code"] {
  if (typeof code !== "function") throw new TypeError("A step of the pipeline needs a function");
  return code as StepOf<"filter">["code"];
}

export class Grouped<Key, Value, WindowKey = unknown> {
  constructor(private readonly grouping: Grouping) {}

  /** The result's key gains WINDOWSTART and WINDOWEND. */
  window(windows: Windows): Grouped<Key, Value, Bounds> {
    return new Grouped({ ...this.grouping, windows });
  }

  count<const Name extends string>(name: Name): Table<Key & WindowKey, Record<Name, bigint>> {
    return new Table({ kind: "count", ...this.grouping, name });
  }

  aggregate<const Output extends Columns>(
    output: Output,
    aggregator: Aggregator<Key, Value, Output>,
  ): Table<Key & WindowKey, RowOf<Output>> {
    for (const required of [aggregator.initial, aggregator.add]) callback(required);
    const code = aggregator as unknown as StepOf<"aggregate">["code"];
    return new Table({ kind: "aggregate", ...this.grouping, output: fieldsOf(output), code });
  }
}

abstract class Rows<Key, Value> {
  constructor(protected readonly input: Step) {}

  /** The named columns become the key, and all others the value. */
  groupBy<const Name extends NameIn<Key, Value>>(
    ...by: [Name, ...Name[]]
  ): Grouped<Picked<Key, Value, Name>, Others<Key, Value, Name>> {
    return new Grouped({ input: this.input, by });
  }

  /** Ends the pipeline in a new stream or table of exactly this name. */
  to(name: string, properties: SinkProperties = {}): Pipeline {
    return { kind: "PIPELINE", last: this.input, sink: name, properties };
  }

  protected joined(other: Rows<unknown, unknown>, options: Partial<StreamJoin> = {}): Step {
    const { type = "inner", withinMs, graceMs = Number.NaN } = options;
    const within = withinMs === undefined ? undefined : { beforeMs: withinMs, afterMs: withinMs, graceMs };
    return { kind: "join", input: this.input, right: other.input, type, within };
  }
}

export class Stream<Key, Value> extends Rows<Key, Value> {
  filter(keeps: (value: Value, key: Key) => boolean): Stream<Key, Value> {
    return new Stream({ kind: "filter", input: this.input, code: callback(keeps) });
  }

  /** Replaces the value, and keeps the key. */
  map<const Output extends Columns>(
    output: Output,
    compute: (value: Value, key: Key) => InputOf<Output>,
  ): Stream<Key, RowOf<Output>> {
    return new Stream({ kind: "map", input: this.input, output: fieldsOf(output), code: callback(compute) });
  }

  flatMap<const Output extends Columns>(
    output: Output,
    compute: (value: Value, key: Key) => readonly InputOf<Output>[],
  ): Stream<Key, RowOf<Output>> {
    return new Stream({ kind: "flatMap", input: this.input, output: fieldsOf(output), code: callback(compute) });
  }

  /** The named columns become the key, and all others the value. */
  selectKey<const Name extends NameIn<Key, Value>>(
    ...by: Name[]
  ): Stream<Picked<Key, Value, Name>, Others<Key, Value, Name>> {
    return new Stream({ kind: "selectKey", input: this.input, by });
  }

  /** Joins on the two keys. The result has this side's key, and the value columns of both. */
  join<OtherKey, Other>(
    table: Table<OtherKey, Other>,
    options?: Readonly<{ type?: "inner" | "left" }>,
  ): Stream<Key, Value & Other>;
  join<OtherKey, Other>(stream: Stream<OtherKey, Other>, options: StreamJoin): Stream<Key, Value & Other>;
  join(other: Rows<unknown, unknown>, options?: Partial<StreamJoin>): unknown {
    return new Stream(this.joined(other, options));
  }

  process<const Output extends Columns, const Stores extends StoreColumns = None>(
    processor: Processor<Key, Value, Output, Stores>,
  ): Stream<Key, RowOf<Output>> {
    callback(processor.onRecord);
    const stores = Object.entries<Columns>(processor.stores ?? {});
    return new Stream({
      kind: "process",
      input: this.input,
      output: fieldsOf(processor.output),
      stores: stores.map(([name, columns]) => ({ name, fields: fieldsOf(columns) })),
      hasTimers: processor.onTimer !== undefined,
      code: processor as unknown as StepOf<"process">["code"],
    });
  }
}

/** A table's callbacks also see each row as it is taken back, so they must give the same result for the same row. */
export class Table<Key, Value> extends Rows<Key, Value> {
  filter(keeps: (value: Value, key: Key) => boolean): Table<Key, Value> {
    return new Table({ kind: "filter", input: this.input, code: callback(keeps) });
  }

  map<const Output extends Columns>(
    output: Output,
    compute: (value: Value, key: Key) => InputOf<Output>,
  ): Table<Key, RowOf<Output>> {
    return new Table({ kind: "map", input: this.input, output: fieldsOf(output), code: callback(compute) });
  }

  join<OtherKey, Other>(table: Table<OtherKey, Other>, options?: Pick<StreamJoin, "type">): Table<Key, Value & Other> {
    return new Table(this.joined(table, options));
  }

  toStream(): Stream<Key, Value> {
    return new Stream({ kind: "toStream", input: this.input });
  }
}

function source(name: string, isTable: boolean, { key = {}, value }: SourceColumns<Columns, Columns>): Step {
  return { kind: "source", name, isTable, key: fieldsOf(key), value: fieldsOf(value) };
}

/** Starts from the catalog's stream of exactly this name. */
export function stream<const Value extends Columns, const Key extends Columns = None>(
  name: string,
  columns: SourceColumns<Key, Value>,
): Stream<RowOf<Key>, RowOf<Value>> {
  return new Stream(source(name, false, columns));
}

/** Starts from the catalog's table of exactly this name. */
export function table<const Value extends Columns, const Key extends Columns = None>(
  name: string,
  columns: SourceColumns<Key, Value>,
): Table<RowOf<Key>, RowOf<Value>> {
  return new Table(source(name, true, columns));
}
