import { createRequire } from "node:module";
import type * as Protobuf from "protobufjs";
import { ValueError } from "../../types/value.ts";
import type { SchemaSource } from "../registry/dialect.ts";
import {
  type ProtoEnum,
  type ProtoField,
  type ProtoMessage,
  type ProtoSchema,
  type ProtoScope,
  schemaOf,
} from "./proto-file.ts";
import { printProto } from "./proto-printer.ts";
import { WELL_KNOWN } from "./well-known.ts";

const require = createRequire(import.meta.url);

/** Loaded on first use, for the sake of start-up time. */
export const protobufjs = (): typeof Protobuf => require("protobufjs");

export const descriptorTypes = (): Protobuf.INamespace => require("protobufjs/google/protobuf/descriptor.json");

/** Other files that Confluent's registry lets a schema import with no reference. */
const IMPLIED_FILES: ReadonlyMap<string, string> = new Map([
  ["confluent/meta.proto", ""],
  ["google/type/latlng.proto", "message LatLng { double latitude = 1; double longitude = 2; }"],
  ["google/type/money.proto", "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"],
  ["google/type/decimal.proto", "message Decimal { string value = 1; }"],
]);

function impliedText(name: string): string {
  const implied = IMPLIED_FILES.get(name);
  if (implied !== undefined) return `syntax = "proto3"; package google.type; ${implied}`;
  // Some of Confluent's clients have the decimal's file under `types`.
  const path = name.replace(/^confluent\/types\//, "confluent/type/");
  const message = [...WELL_KNOWN.values()].find(({ file }) => file === path)?.message;
  if (!message) throw new ValueError(`it imports ${name}, but has no reference of that name`);
  const packageName = message.fullName.split(".").slice(1, -1).join(".");
  return printProto({ syntax: "proto3", package: packageName, imports: [], messages: [message], enums: [] });
}

function labelOf(field: Protobuf.Field): ProtoField["label"] {
  if (field.repeated || field.map) return "repeated";
  if (field.required) return "required";
  return field.hasPresence ? "optional" : "implicit";
}

function fieldOf(field: Protobuf.Field, type: string): ProtoField {
  if (field.delimited) throw new ValueError(`field ${field.name} is a group, which is not supported`);
  const meta = (field.parsedOptions as Record<string, { params?: object }>[] | null)?.flatMap(
    (option) => option["(confluent.field_meta)"]?.params ?? [],
  ) as Record<string, unknown>[] | undefined;
  return {
    name: field.name,
    number: field.id,
    type,
    label: labelOf(field),
    packed: field.options?.packed,
    oneof: field.options?.proto3_optional ? undefined : field.partOf?.name,
    params: meta?.map(({ key, value }) => ({ key: String(key), value: String(value) })),
  };
}

const typeOf = (field: Protobuf.Field): string => field.resolvedType?.fullName ?? field.type;

function entryMessage(field: Protobuf.Field, parent: Protobuf.Type): ProtoMessage {
  const name = field.name.replace(/(?:^|_+)(.?)/g, (_, letter: string) => letter.toUpperCase());
  const fields: ProtoField[] = [
    { name: "key", number: 1, type: (field as unknown as Protobuf.MapField).keyType, label: "implicit" },
    { name: "value", number: 2, type: typeOf(field), label: "implicit" },
  ];
  return { fullName: `${parent.fullName}.${name}Entry`, fields, messages: [], enums: [], isMapEntry: true };
}

function messageFrom(type: Protobuf.Type): ProtoMessage {
  const { messages, enums } = scopeFrom(type.nestedArray);
  const entries: ProtoMessage[] = [];
  const fields = type.fieldsArray
    .filter((field) => !field.declaringField)
    .map((field) => {
      if (!field.map) return fieldOf(field, typeOf(field));
      entries.push(entryMessage(field, type));
      return fieldOf(field, entries[entries.length - 1].fullName);
    });
  return {
    fullName: type.fullName,
    fields,
    messages: [...messages, ...entries],
    enums,
    isMapEntry: type.options?.map_entry,
  };
}

function enumFrom({ fullName, name, values }: Protobuf.Enum): ProtoEnum {
  if (Object.keys(values).length === 0) throw new ValueError(`enum ${name} has no value`);
  return { fullName, values: Object.entries(values).map(([symbol, number]) => ({ name: symbol, number })) };
}

function scopeFrom(members: readonly Protobuf.ReflectionObject[]): ProtoScope {
  const { Type, Enum } = protobufjs();
  return {
    messages: members.filter((member): member is Protobuf.Type => member instanceof Type).map(messageFrom),
    enums: members.filter((member): member is Protobuf.Enum => member instanceof Enum).map(enumFrom),
  };
}

/** The messages and enums that are not nested in a message, in the order of their definition within each package. */
function topLevel(namespace: Protobuf.NamespaceBase): Protobuf.ReflectionObject[] {
  const { Namespace, Type } = protobufjs();
  return namespace.nestedArray.flatMap((member) =>
    member instanceof Namespace && !(member instanceof Type) ? topLevel(member) : [member],
  );
}

function parseFiles({ schema, imports }: SchemaSource): ProtoSchema {
  const { Root, common, parse } = protobufjs();
  const options = { keepCase: true };
  const root = new Root();
  const texts = new Map(imports);
  const { imports: names = [], package: packageName = "" } = parse(schema, root, options);
  const own = new Set(topLevel(root));
  const wanted = new Set(names);
  for (const name of wanted) {
    const bundled = name === "google/protobuf/descriptor.proto" ? descriptorTypes() : common.get(name);
    if (bundled?.nested) root.addJSON(bundled.nested);
    else for (const next of parse(texts.get(name) ?? impliedText(name), root, options).imports ?? []) wanted.add(next);
  }
  root.resolveAll();
  const isProto2 = !/\b(?:syntax\s*=\s*["']proto3|edition\s*=\s*["']\d)/.test(schema);
  return schemaOf(
    { syntax: isProto2 ? "proto2" : "proto3", package: packageName, imports: names, ...scopeFrom([...own]) },
    [scopeFrom(topLevel(root).filter((member) => !own.has(member)))],
  );
}

/** Gives what the library throws for users' input as a `ValueError`. */
export function asValueError<Result>(attempt: () => Result): Result {
  try {
    return attempt();
  } catch (error) {
    throw new ValueError(`the Protobuf schema is not valid: ${(error as Error).message}`);
  }
}

export function parseProto(source: SchemaSource): ProtoSchema {
  return asValueError(() => parseFiles(source));
}
