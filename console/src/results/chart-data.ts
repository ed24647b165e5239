/** From rows to what a chart draws. Only here do numbers become floats. */
import { type Json, JsonNumber } from "../../../src/types/json.ts";
import { cellText } from "../ui/cells.ts";
import { type Column, isNumeric } from "./reply-reader.ts";
import type { Row } from "./row-buffer.ts";

export const MAX_SERIES = 8;
export const MAX_BARS = 50;

/** In place of a column: for `x`, the order of arrival; for `series`, no split. */
export const NO_COLUMN = -1;

export type ChartChoice = Readonly<{ x: number; y: number; series: number }>;

export type Lines = Readonly<{ names: string[]; xs: number[]; ys: (number | null)[][]; hiddenSeries: number }>;

export type Bar = Readonly<{ name: string; value: number; text: string }>;

export function isTime({ name, type }: Column): boolean {
  if (type === "BIGINT") return /^(.*_)?(ROWTIME|WINDOW_?START|WINDOW_?END)$/.test(name);
  return type === "TIMESTAMP" || type === "DATE";
}

export const isMeasure = (column: Column): boolean => isNumeric(column) && !isTime(column);

export const isCategory = ({ type }: Column): boolean => type === "STRING" || type === "BOOLEAN";

/** Undefined if nothing can be drawn. `isLive` says that the time at which a row came is worth drawing. */
export function usualChart(
  columns: readonly Column[],
  isLive: boolean,
  keys: readonly number[] = [],
): ChartChoice | undefined {
  const preferred = columns.findIndex(
    (column, at) => isMeasure(column) && !keys.includes(at) && !/(^|_)ID$/.test(column.name),
  );
  const y = preferred >= 0 ? preferred : columns.findIndex(isMeasure);
  if (y < 0) return undefined;
  const time = columns.findIndex(isTime);
  const category = columns.findIndex(isCategory);
  return time >= 0 || isLive ? { x: time, y, series: category } : { x: category, y, series: NO_COLUMN };
}

function numberOf(value: Json): number {
  if (value instanceof JsonNumber) return Number(value.text);
  // Times come in UTC, without a zone.
  return typeof value === "string" ? Date.parse(value.includes("T") ? `${value}Z` : value) : Number.NaN;
}

/** Of several rows for one point, the last wins, as it does in a table. */
export function linesOf(rows: readonly Row[], { x, y, series }: ChartChoice, isLive: boolean, yName: string): Lines {
  const points = new Map<string, Map<number, number>>();
  const hidden = new Set<string>();
  for (const { id, values, arrivedAtMs } of rows) {
    const at = x === NO_COLUMN ? (isLive ? arrivedAtMs : id + 1) : numberOf(values[x]);
    const value = values[y];
    if (!Number.isFinite(at) || !(value instanceof JsonNumber)) continue;
    const name = series === NO_COLUMN ? yName : cellText(values[series]);
    if (!points.has(name) && points.size < MAX_SERIES) points.set(name, new Map());
    if (!points.get(name)?.set(at, Number(value.text))) hidden.add(name);
  }
  const names = [...points.keys()].sort();
  const xs = [...new Set([...points.values()].flatMap((line) => [...line.keys()]))].sort((left, right) => left - right);
  const ys = names.map((name) => xs.map((at) => points.get(name)?.get(at) ?? null));
  return { names, xs, ys, hiddenSeries: hidden.size };
}

/** The last value of each category, largest first. */
export function barsOf(rows: readonly Row[], { x, y }: ChartChoice): Bar[] {
  const bars = new Map<string, Bar>();
  for (const { values, isDeleted } of rows) {
    const [name, value] = [cellText(values[x]), values[y]];
    if (isDeleted) bars.delete(name);
    else if (value instanceof JsonNumber) bars.set(name, { name, value: Number(value.text), text: value.text });
  }
  return [...bars.values()].sort((left, right) => right.value - left.value);
}
