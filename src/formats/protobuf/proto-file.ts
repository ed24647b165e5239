/** A `.proto` file as plain data: what text, descriptors and columns are all turned into. */
import { ValueError } from "../../types/value.ts";

export type ProtoField = Readonly<{
  name: string;
  number: number;
  /** A scalar's keyword, or the full name of a message or enum with a dot before it. */
  type: string;
  /** `implicit` is proto3's plain field, whose absence means zero. A map is a repeated entry message. */
  label: "implicit" | "optional" | "required" | "repeated";
  /** Absent: as the file's syntax has it. */
  packed?: boolean;
  oneof?: string;
  /** Confluent's `field_meta` parameters, such as a decimal's precision. */
  params?: readonly Readonly<{ key: string; value: string }>[];
}>;

export type ProtoEnum = Readonly<{ fullName: string; values: readonly Readonly<{ name: string; number: number }>[] }>;

export type ProtoScope = Readonly<{ messages: readonly ProtoMessage[]; enums: readonly ProtoEnum[] }>;

export type ProtoMessage = ProtoScope &
  Readonly<{ fullName: string; fields: readonly ProtoField[]; isMapEntry?: boolean }>;

export type ProtoFile = ProtoScope &
  Readonly<{ syntax: "proto2" | "proto3"; package: string; imports: readonly string[] }>;

/** `types` has every type that the file defines or imports, by full name. */
export type ProtoSchema = Readonly<{ file: ProtoFile; types: ReadonlyMap<string, ProtoMessage | ProtoEnum> }>;

export function typesIn({ messages, enums }: ProtoScope): (ProtoMessage | ProtoEnum)[] {
  return [...messages.flatMap((message) => [message, ...typesIn(message)]), ...enums];
}

export function schemaOf(file: ProtoFile, imported: readonly ProtoScope[]): ProtoSchema {
  return { file, types: new Map([...imported, file].flatMap(typesIn).map((type) => [type.fullName, type])) };
}

export function messageOf({ types }: ProtoSchema, field: ProtoField): ProtoMessage | undefined {
  const type = types.get(field.type);
  return type && "fields" in type ? type : undefined;
}

export function enumOf({ types }: ProtoSchema, field: ProtoField): ProtoEnum | undefined {
  const type = types.get(field.type);
  return type && "values" in type ? type : undefined;
}

export function shortName({ fullName }: ProtoMessage | ProtoEnum): string {
  return fullName.slice(fullName.lastIndexOf(".") + 1);
}

export function oneofsOf({ fields }: ProtoMessage): string[] {
  return [...new Set(fields.flatMap(({ oneof }) => oneof ?? []))];
}

/** The key and value of a repeated message that stands for a map. */
export function entryOf(schema: ProtoSchema, field: ProtoField): ProtoMessage | undefined {
  const message = field.label === "repeated" ? messageOf(schema, field) : undefined;
  return message?.fields.map(({ name }) => name).join() === "key,value" ? message : undefined;
}

/** The message of that name, or else the file's first, with the indexes that lead to it. */
export function findMessage(file: ProtoFile, fullName: string | undefined): [ProtoMessage, number[]] {
  const search = ({ messages }: ProtoScope): [ProtoMessage, number[]] | undefined => {
    for (const [index, message] of messages.entries()) {
      if (fullName === undefined || message.fullName === `.${fullName}`) return [message, [index]];
      const found = search(message);
      if (found) return [found[0], [index, ...found[1]]];
    }
    return undefined;
  };
  const found = search(file);
  if (!found) throw new ValueError(`The Protobuf schema has no message${fullName === undefined ? "" : ` ${fullName}`}`);
  return found;
}
