import type { Field } from "../types/sql-type.ts";
import type { Row } from "../types/value.ts";
import type { Reply } from "./interface.ts";

export type Settings = ReadonlyMap<string, string>;

export type Rows = Readonly<{
  columns: readonly Field[];
  batches: AsyncIterable<readonly Readonly<{ values: Row; isTombstone: boolean }>[]>;
  /** Also ends `batches`, quietly. */
  close(): Promise<void>;
}>;

/** A stream or table to insert into. Each row has a value for each of `columns`, and then its timestamp. */
export type Target = Readonly<{ columns: readonly Field[]; write(rows: readonly Row[]): Promise<void> }>;

/** What differs between an engine in this process and a server. */
export interface Backend {
  execute(script: string, settings: Settings): Promise<Reply[]>;
  query(text: string, settings: Settings, signal?: AbortSignal): Promise<Rows>;
  target(name: string): Promise<Target>;
  /** The `FreshetError` that stands for one of its own errors; any other is given back. */
  translate(error: unknown): unknown;
  close(): Promise<void>;
}
