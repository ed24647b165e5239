import type { Dialect, SchemaSource } from "../registry/dialect.ts";
import { PairWalk } from "../registry/pair-walk.ts";
import { fromDescriptor, toDescriptor } from "./descriptor.ts";
import {
  enumOf,
  messageOf,
  oneofsOf,
  type ProtoField,
  type ProtoMessage,
  type ProtoSchema,
  typesIn,
} from "./proto-file.ts";
import { parseProto } from "./proto-parser.ts";
import { printProto } from "./proto-printer.ts";
import { SCALARS } from "./scalars.ts";

const BASE64 = /^[\w+/-]+={0,2}$/;

export function serializedForm(source: SchemaSource): string {
  return toDescriptor(parseProto(source));
}

function familyOf(schema: ProtoSchema, field: ProtoField): string {
  return SCALARS.get(field.type)?.family ?? (enumOf(schema, field) ? "varint" : "message");
}

function fieldChange(
  reader: ProtoSchema,
  now: ProtoField,
  writer: ProtoSchema,
  before: ProtoField,
): string | undefined {
  const family = familyOf(reader, now);
  if (family !== familyOf(writer, before) || (family === "message" && now.type !== before.type)) {
    return `${before.type} cannot be read as ${now.type}`;
  }
  const isNumeric = family !== "message" && family !== "sized";
  if (isNumeric && (now.label === "repeated") !== (before.label === "repeated"))
    return "a number cannot gain or lose `repeated`";
  if (now.label === "required" && before.label !== "required") return "the field has become required";
  return undefined;
}

function incompatibilities(reader: ProtoSchema, writer: ProtoSchema): string[] {
  if (reader.file.package !== writer.file.package) return [`the package has changed from "${writer.file.package}"`];
  const walk = new PairWalk<ProtoMessage>((now, before) => {
    const report = (field: ProtoField, reason: string): void =>
      walk.report(`${now.fullName.slice(1)}.${field.name}`, reason);
    const fields = new Map(now.fields.map((field) => [field.number, field]));
    const earlier = new Map(before.fields.map((field) => [field.number, field]));
    for (const field of now.fields) {
      const old = earlier.get(field.number);
      const change = old
        ? fieldChange(reader, field, writer, old)
        : field.label === "required" && "a required field was added";
      const [nested, oldNested] = [messageOf(reader, field), old && messageOf(writer, old)];
      if (change) report(field, change);
      else if (nested && oldNested) walk.visit(nested, oldNested);
    }
    for (const old of before.fields.filter(({ number }) => !fields.has(number))) {
      if (old.label === "required") report(old, "a required field was removed");
      else if (oneofsOf(now).includes(old.oneof ?? "")) report(old, "a field was removed from its oneof");
    }
    for (const oneof of oneofsOf(now)) {
      const members = now.fields.filter((field) => field.oneof === oneof && earlier.has(field.number));
      const origins = new Set(members.map(({ number }) => earlier.get(number)?.oneof ?? number));
      if (origins.size > 1) report(members[0], `fields that could be set together now share oneof ${oneof}`);
    }
  });
  for (const before of typesIn(writer.file)) {
    if (!("fields" in before) || before.isMapEntry) continue;
    const now = reader.types.get(before.fullName);
    if (now && "fields" in now) walk.visit(now, before);
    else walk.report(before.fullName.slice(1), "the message was removed");
  }
  return walk.run();
}

export const protobufDialect: Dialect = {
  normalize({ schema: offered, imports }) {
    const schema = BASE64.test(offered) ? printProto(fromDescriptor(offered)) : offered;
    parseProto({ schema, imports });
    return schema;
  },
  essence: (source) => printProto(parseProto(source).file),
  incompatibilities: (reader, writer) => incompatibilities(parseProto(reader), parseProto(writer)),
};
