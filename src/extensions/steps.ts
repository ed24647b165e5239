/** A pipeline as its builder records it: data that the planner reads, and callbacks that it never sees. */
import { createHash } from "node:crypto";
import type { Field } from "../types/sql-type.ts";
import type { Columns } from "./columns.ts";
import type { PlainRow } from "./plain-values.ts";
import type { Processor, StoreColumns } from "./processor.ts";

type Callback = (...rows: PlainRow[]) => unknown;

/** Tumbling, hopping with `advanceMs`, or sessions with `gapMs`. The defaults are SQL's. */
export type Windows = Readonly<
  ({ sizeMs: number; advanceMs?: number } | { gapMs: number }) & { graceMs?: number; emit?: "changes" | "final" }
>;

export type Grouping = Readonly<{ input: Step; by: readonly string[]; windows?: Windows }>;

export type Aggregator = Readonly<{ initial(): unknown; add: Callback; remove?: Callback; merge?: Callback }>;

export type Step = Readonly<
  | { kind: "source"; name: string; isTable: boolean; key: readonly Field[]; value: readonly Field[] }
  | { kind: "filter"; input: Step; code: Callback }
  | { kind: "map" | "flatMap"; input: Step; output: readonly Field[]; code: Callback }
  | { kind: "selectKey"; input: Step; by: readonly string[] }
  | { kind: "toStream"; input: Step }
  | ({ kind: "count"; name: string } & Grouping)
  | ({ kind: "aggregate"; output: readonly Field[]; code: Aggregator } & Grouping)
  | {
      kind: "join";
      input: Step;
      right: Step;
      type: "inner" | "left" | "full";
      within?: Readonly<{ beforeMs: number; afterMs: number; graceMs: number }>;
    }
  | {
      kind: "process";
      input: Step;
      output: readonly Field[];
      stores: readonly Readonly<{ name: string; fields: readonly Field[] }>[];
      hasTimers: boolean;
      code: Processor<PlainRow, PlainRow, Columns, StoreColumns>;
    }
>;

export type StepOf<Kind extends Step["kind"]> = Step & { kind: Kind };

/** The properties of `WITH (…)` in CREATE … AS SELECT, such as `KAFKA_TOPIC`. */
export type SinkProperties = Readonly<Record<string, string | number | boolean>>;

/** Export it from a module in the extension directory, and start it with CREATE PIPELINE. */
export type Pipeline = Readonly<{ kind: "PIPELINE"; last: Step; sink: string; properties: SinkProperties }>;

/** What a stored plan says of its code. `shape` is a digest of all but the callbacks' bodies. */
export type CodeReference = Readonly<{ module: string; name: string; shape: string }>;

/** A plan refers to a callback by the position of its step in `steps`. */
export type LoadedPipeline = Pipeline & Readonly<{ reference: CodeReference; steps: readonly Step[] }>;

/** By the upper-case name of the export. */
export type PipelineRegistry = ReadonlyMap<string, LoadedPipeline>;

function stepsOf(step: Step): Step[] {
  return [...("input" in step ? stepsOf(step.input) : []), ...("right" in step ? stepsOf(step.right) : []), step];
}

export function loadPipeline(pipeline: Pipeline, module: string, name: string): LoadedPipeline {
  const steps = stepsOf(pipeline.last);
  const described = steps.map((step) => ({ ...step, input: undefined, right: undefined, code: undefined }));
  const shape = createHash("sha256").update(JSON.stringify(described)).digest("hex").slice(0, 16);
  return { ...pipeline, steps, reference: { module, name, shape } };
}

/** The function that stands for a step's callback in a plan. SQL cannot call it. */
export function callbackName({ reference, steps }: LoadedPipeline, step: Step): string {
  return `${reference.name}#${steps.indexOf(step)}`;
}

/** The code that a stored plan was made from. Throws if it is gone, or would misread the query's state. */
export function pipelineOf({ module, name, shape }: CodeReference, pipelines: PipelineRegistry): LoadedPipeline {
  const pipeline = pipelines.get(name.toUpperCase());
  if (!pipeline)
    throw new Error(`The pipeline ${name}, which came from ${module}, is not in this server's ksql.extension.dir`);
  if (pipeline.reference.shape === shape) return { ...pipeline, reference: { module, name, shape } };
  throw new Error(
    `The steps, columns or stores of pipeline ${name} in ${pipeline.reference.module} are not those that it was ` +
      "created with, so it cannot carry on from its state. Restore the code, or drop its output and create it again.",
  );
}
