/** The messages that stand for one SQL value. */

import { digitCount, fitDecimal, MAX_DECIMAL_DIGITS } from "../../types/decimal.ts";
import { DATE, type DecimalType, type Field, type SqlType, TIME, TIMESTAMP } from "../../types/sql-type.ts";
import { DAY_MS } from "../../types/time.ts";
import { type Integer, type Value, ValueError } from "../../types/value.ts";
import { readUnscaled, unscaledBytes } from "../binary/unscaled.ts";
import { declaredDecimal, numberIn } from "../registry/connect-types.ts";
import type { ProtoField, ProtoMessage } from "./proto-file.ts";
import { SCALARS, type Scalar } from "./scalars.ts";

/** `join` makes the value, of type `stored`, from the message's fields, and `split` does the reverse. */
export type WellKnown = Readonly<{
  file: string;
  message: ProtoMessage;
  parts: readonly Field[];
  /** Absent for a decimal, whose type is the field's or the column's. */
  sql?: SqlType;
  join(parts: never, stored: never): Value;
  split(value: never, stored: never): Value[];
}>;

function wellKnown(
  fullName: string,
  file: string,
  members: Readonly<Record<string, string>>,
  codec: Pick<WellKnown, "sql" | "join" | "split">,
): [string, WellKnown] {
  const fields = Object.entries(members).map(
    ([name, type], index): ProtoField => ({ name, type, number: index + 1, label: "implicit" }),
  );
  const parts = fields.map(({ name, type }) => ({ name, type: (SCALARS.get(type) as Scalar).sql }));
  return [fullName, { file, message: { fullName, fields, messages: [], enums: [] }, parts, ...codec }];
}

function wrapper(name: string, type: string): [string, WellKnown] {
  const codec = { sql: SCALARS.get(type)?.sql, join: (parts: Value[]) => parts[0], split: (value: Value) => [value] };
  return wellKnown(`.google.protobuf.${name}Value`, "google/protobuf/wrappers.proto", { value: type }, codec);
}

function joinTimestamp([seconds, nanos]: [Integer, number]): number {
  const epochMs = Number(seconds) * 1000 + Math.floor(nanos / 1e6);
  if (!Number.isSafeInteger(epochMs)) throw new ValueError("the time does not fit TIMESTAMP");
  return epochMs;
}

function splitTimestamp(epochMs: number): number[] {
  const fractionMs = ((epochMs % 1000) + 1000) % 1000;
  return [(epochMs - fractionMs) / 1000, fractionMs * 1e6];
}

/** A month or day of zero means that the date has none, and is read as the first. */
function joinDate([year, month, day]: number[]): number {
  const epochMs = new Date(0).setUTCFullYear(year, (month || 1) - 1, day || 1);
  if (Number.isNaN(epochMs)) throw new ValueError("the date is beyond the year 275760");
  return epochMs / DAY_MS;
}

function splitDate(epochDays: number): number[] {
  const date = new Date(epochDays * DAY_MS);
  if (Number.isNaN(date.getTime())) throw new ValueError("the date is beyond the year 275760");
  return [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()];
}

function joinTime([hours, minutes, seconds, nanos]: number[]): number {
  const dayMs = ((hours * 60 + minutes) * 60 + seconds) * 1000 + Math.floor(nanos / 1e6);
  if (dayMs < 0 || dayMs > DAY_MS) throw new ValueError("the time is not within a day");
  return dayMs;
}

function splitTime(dayMs: number): number[] {
  const [seconds, nanos] = splitTimestamp(dayMs);
  return [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60, nanos];
}

function joinDecimal([bytes, , scale]: [Buffer, number, number], type: DecimalType): Integer {
  if (Math.abs(scale) > MAX_DECIMAL_DIGITS)
    throw new ValueError(`a decimal has more than ${MAX_DECIMAL_DIGITS} digits`);
  return fitDecimal({ unscaled: readUnscaled(bytes, 0, bytes.length), scale }, type, "exact");
}

function splitDecimal(unscaled: Integer, { scale }: DecimalType): Value[] {
  return [unscaledBytes(unscaled), digitCount(unscaled), scale];
}

export const WELL_KNOWN: ReadonlyMap<string, WellKnown> = new Map([
  wrapper("Bool", "bool"),
  wrapper("Int32", "int32"),
  wrapper("Int64", "int64"),
  wrapper("Double", "double"),
  wrapper("String", "string"),
  wrapper("Bytes", "bytes"),
  wrapper("UInt32", "uint32"),
  wrapper("UInt64", "uint64"),
  wrapper("Float", "float"),
  wellKnown(
    ".google.protobuf.Timestamp",
    "google/protobuf/timestamp.proto",
    { seconds: "int64", nanos: "int32" },
    { sql: TIMESTAMP, join: joinTimestamp, split: splitTimestamp },
  ),
  wellKnown(
    ".google.type.Date",
    "google/type/date.proto",
    { year: "int32", month: "int32", day: "int32" },
    { sql: DATE, join: joinDate, split: splitDate },
  ),
  wellKnown(
    ".google.type.TimeOfDay",
    "google/type/timeofday.proto",
    { hours: "int32", minutes: "int32", seconds: "int32", nanos: "int32" },
    { sql: TIME, join: joinTime, split: splitTime },
  ),
  wellKnown(
    ".confluent.type.Decimal",
    "confluent/type/decimal.proto",
    { value: "bytes", precision: "uint32", scale: "int32" },
    { join: joinDecimal, split: splitDecimal },
  ),
]);

/** The SQL type of a field of this message. A decimal carries its scale, so any DECIMAL column suits it directly. */
export function storedType(known: WellKnown, field: ProtoField, column?: SqlType): SqlType {
  if (known.sql) return known.sql;
  if (column?.kind === "DECIMAL") return column;
  const parameter = (name: string): number | undefined =>
    numberIn(field.params?.find(({ key }) => key === name)?.value);
  return declaredDecimal(parameter("precision"), parameter("scale"));
}
