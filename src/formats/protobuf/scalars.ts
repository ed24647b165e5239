import { BIGINT, BOOLEAN, BYTES, DOUBLE, INTEGER, type SqlType, STRING } from "../../types/sql-type.ts";
import { enumOf, type ProtoField, type ProtoSchema } from "./proto-file.ts";

export const WIRE = { varint: 0, fixed64: 1, sized: 2, startGroup: 3, endGroup: 4, fixed32: 5 } as const;

export type Scalar = Readonly<{
  /** Its number in a descriptor. */
  code: number;
  wire: number;
  sql: SqlType;
  /** Scalars of one family can replace each other in a later version of a schema. */
  family: string;
}>;

const scalar = (code: number, wire: number, sql: SqlType, family: string): Scalar => ({ code, wire, sql, family });

/** By keyword. */
export const SCALARS: ReadonlyMap<string, Scalar> = new Map([
  ["double", scalar(1, WIRE.fixed64, DOUBLE, "double")],
  ["float", scalar(2, WIRE.fixed32, DOUBLE, "float")],
  ["int64", scalar(3, WIRE.varint, BIGINT, "varint")],
  ["uint64", scalar(4, WIRE.varint, BIGINT, "varint")],
  ["int32", scalar(5, WIRE.varint, INTEGER, "varint")],
  ["fixed64", scalar(6, WIRE.fixed64, BIGINT, "fixed64")],
  ["fixed32", scalar(7, WIRE.fixed32, BIGINT, "fixed32")],
  ["bool", scalar(8, WIRE.varint, BOOLEAN, "varint")],
  ["string", scalar(9, WIRE.sized, STRING, "sized")],
  ["bytes", scalar(12, WIRE.sized, BYTES, "sized")],
  ["uint32", scalar(13, WIRE.varint, BIGINT, "varint")],
  ["sfixed32", scalar(15, WIRE.fixed32, INTEGER, "fixed32")],
  ["sfixed64", scalar(16, WIRE.fixed64, BIGINT, "fixed64")],
  ["sint32", scalar(17, WIRE.varint, INTEGER, "zigzag")],
  ["sint64", scalar(18, WIRE.varint, BIGINT, "zigzag")],
]);

/** The wire type of one value of the field. */
export function wireOf(schema: ProtoSchema, field: ProtoField): number {
  return SCALARS.get(field.type)?.wire ?? (enumOf(schema, field) ? WIRE.varint : WIRE.sized);
}

export function tagOf(number: number, wire: number): number {
  return number * 8 + wire;
}

/** Source text for the value that an absent proto3 scalar has. */
export function zeroSource({ kind }: SqlType): string {
  if (kind === "BYTES") return "Buffer.alloc(0)";
  if (kind === "STRING") return '""';
  return kind === "BOOLEAN" ? "false" : "0";
}
