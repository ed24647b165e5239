import type { FormatRegistry } from "../formats/formats.ts";
import type { SchemaCache } from "../formats/registry/schema-registry.ts";
import type { FunctionRegistry } from "../functions/registry.ts";
import type { TaskState } from "../state/task-state.ts";
import type { Outputs } from "./outputs.ts";

/** Why a record gave no result, or a value became NULL. */
export type DropReason =
  | "unreadable-key"
  | "unreadable-value"
  | "invalid-timestamp"
  | "null-key"
  | "null-value"
  | "late"
  | "no-match"
  | "expression-error"
  | "unwritable-key"
  | "unwritable-value";

/** What a task gives the code that it runs. */
export type TaskContext = Readonly<{
  functions: FunctionRegistry;
  formats: FormatRegistry;
  schemas: SchemaCache;
  settings: Readonly<Record<string, string>>;
  state: TaskState;
  outputs: Outputs;
  /** Where records with no key go, modulo the number of partitions. */
  partition: number;
  /** Whether an aggregate emits each key once per commit, instead of on every change. */
  mergesUpdates: boolean;
  /** No operator's clock may pass `timeLimit.ms`: records from before it may still be on their way. */
  timeLimit: { readonly ms: number };
  exchangeTopic(id: number): string;
  /** Counts, and logs against the record in hand. `detail` holds none of the record's contents. */
  drop(reason: DropReason, detail: string): void;
  onError(error: unknown): void;
  /** Accounts for rows that a bounded query holds in memory. Throws past its limit. */
  hold(bytes: number): void;
}>;
