import type { Field } from "../../types/sql-type.ts";
import { matchColumns } from "../registry/schema-columns.ts";
import { oneofsOf, type ProtoField, type ProtoMessage } from "./proto-file.ts";
import { oneofColumn } from "./protobuf-mapping.ts";

/** A field and the column that has its value. With `member`, the column is a STRUCT for the field's oneof. */
export type Binding = Readonly<{ field: ProtoField; index: number; place: Field; member?: number }>;

/** The fields that have a column, in the message's order. A oneof's fields may also be columns of their own. */
export function bind(message: ProtoMessage, columns: readonly Field[]): Binding[] {
  const oneofs = oneofsOf(message);
  const matched = matchColumns([...message.fields.map(({ name }) => name), ...oneofs.map(oneofColumn)], columns);
  const grouped = new Map<ProtoField, Binding>();
  for (const [position, oneof] of oneofs.entries()) {
    const index = matched[message.fields.length + position];
    const type = columns[index]?.type;
    if (type?.kind !== "STRUCT") continue;
    const fields = message.fields.filter((field) => field.oneof === oneof);
    for (const [at, member] of matchColumns(
      fields.map(({ name }) => name),
      type.fields,
    ).entries()) {
      if (member >= 0) grouped.set(fields[at], { field: fields[at], index, place: type.fields[member], member });
    }
  }
  return message.fields.flatMap((field, position) => {
    const index = matched[position];
    return grouped.get(field) ?? (index < 0 ? [] : { field, index, place: columns[index] });
  });
}

/** A map's entry as two columns. */
export function entryColumns({ type }: Field): Field[] | undefined {
  if (type.kind !== "MAP") return undefined;
  return [
    { name: "key", type: type.key },
    { name: "value", type: type.value },
  ];
}
