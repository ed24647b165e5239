import { writeFileSync } from "node:fs";
import type { EngineName } from "./options.ts";
import type { Timing } from "./stopwatch.ts";

export type Run = Timing & Readonly<{ commitMs: number; digest?: string }>;

/** The median run at the better commit interval, by records per CPU-second, with all the runs beside it. */
export type Result = Run & Readonly<{ query: string; engine: EngineName; threads: number; runs: readonly Run[] }>;

/** The figures of a side measure, with their units in their names. */
export type Figures = Readonly<Record<string, string | number>>;

export const perCpuSecond = ({ records, cpuSeconds }: Timing): number => records / cpuSeconds;
export const perWallSecond = ({ records, wallSeconds }: Timing): number => records / wallSeconds;

export const megabytes = (bytes: number): number => Math.round(bytes / 2 ** 20);
export const rounded = (value: number): number => Number(value.toFixed(3));

/** `sorted` rises. */
export function percentile<T>(sorted: ArrayLike<T>, percent: number): T {
  return sorted[Math.max(0, Math.ceil((sorted.length * percent) / 100) - 1)];
}

export function countingRun(runs: readonly Run[]): Run {
  const sorted = runs.toSorted((a, b) => perCpuSecond(a) - perCpuSecond(b));
  const intervals = new Set(runs.map(({ commitMs }) => commitMs));
  const medians = [...intervals].map((interval) =>
    percentile(
      sorted.filter(({ commitMs }) => commitMs === interval),
      50,
    ),
  );
  return medians.reduce((best, run) => (perCpuSecond(run) > perCpuSecond(best) ? run : best));
}

export function save(file: string | undefined, results: readonly (Result | Figures)[]): void {
  if (file) writeFileSync(file, `${JSON.stringify(results, null, 2)}\n`);
}
