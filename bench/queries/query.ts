import type { Columns, Input } from "../inputs/input.ts";
import type { EngineName } from "../options.ts";

/** One job in each engine's words. Kafka Streams' are in `java/streams`, under the same name. */
export type Query = Readonly<{
  name: string;
  /** The first is the one whose records are counted. The output has its format. */
  inputs: readonly Input[];
  output: Columns;
  /** Makes the result a table, in which the last record of each key and window counts. */
  window?: "time" | "session";
  freshet: string;
  /** Inputs have their record's timestamp in `ts`. */
  flink: string;
  /** Flink revises its results, as the others do. Otherwise it writes each window once, which is less work. */
  flinkUpserts?: boolean;
  /** Who runs it when no engine is named. Default: all. */
  engines?: readonly EngineName[];
}>;

/** Flink's way from a timestamp to milliseconds, with no detour through text. */
export const epochMs = (time: string): string =>
  `CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', ${time}) AS BIGINT) * 1000 + MOD(EXTRACT(MILLISECOND FROM ${time}), 1000)`;
