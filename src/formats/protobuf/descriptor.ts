/** Files as base64 `FileDescriptorProto`s, the form in which Confluent's clients outside Java send and fetch them. */
import type * as Protobuf from "protobufjs";
import { ValueError } from "../../types/value.ts";
import {
  enumOf,
  oneofsOf,
  type ProtoEnum,
  type ProtoField,
  type ProtoFile,
  type ProtoMessage,
  type ProtoSchema,
  shortName,
} from "./proto-file.ts";
import { asValueError, descriptorTypes, protobufjs } from "./proto-parser.ts";
import { SCALARS } from "./scalars.ts";

type FieldDescriptor = Readonly<{
  name: string;
  number: number;
  label: number;
  type: number;
  typeName?: string;
  oneofIndex?: number;
  proto3Optional?: boolean;
  options?: Readonly<{ packed?: boolean; fieldMeta?: Readonly<{ params: ProtoField["params"] }> }>;
}>;

type EnumDescriptor = Readonly<{ name: string; value: ProtoEnum["values"] }>;

type MessageDescriptor = Readonly<{
  name: string;
  field: readonly FieldDescriptor[];
  nestedType: readonly MessageDescriptor[];
  enumType: readonly EnumDescriptor[];
  oneofDecl: readonly Readonly<{ name: string }>[];
  options?: Readonly<{ mapEntry?: boolean }>;
}>;

type FileDescriptor = Readonly<{
  name: string;
  syntax?: string;
  package?: string;
  dependency: readonly string[];
  messageType: readonly MessageDescriptor[];
  enumType: readonly EnumDescriptor[];
}>;

const LABEL = { implicit: 1, optional: 1, required: 2, repeated: 3 } as const;
const TYPE = { group: 10, message: 11, enum: 14 } as const;
const FIELD_META_NUMBER = 1088;

let fileType: Protobuf.Type | undefined;

function descriptorType(): Protobuf.Type {
  if (fileType) return fileType;
  const { Root, Field, parse } = protobufjs();
  const root = Root.fromJSON(descriptorTypes());
  parse(
    "message Meta { repeated Param params = 2; } message Param { optional string key = 1; optional string value = 2; }",
    root,
  );
  root.lookupType("google.protobuf.FieldOptions").add(new Field("fieldMeta", FIELD_META_NUMBER, ".Meta"));
  root.resolveAll();
  fileType = root.lookupType("google.protobuf.FileDescriptorProto");
  return fileType;
}

const enumDescriptor = (type: ProtoEnum): EnumDescriptor => ({ name: shortName(type), value: type.values });

function messageDescriptor(message: ProtoMessage, schema: ProtoSchema): MessageDescriptor {
  const oneofs = oneofsOf(message);
  const field = message.fields.map((own): FieldDescriptor => {
    const { name, number, type, label, oneof, packed, params } = own;
    // In proto3 an optional field is the only member of a oneof, which comes after the real ones.
    const proto3Optional =
      (schema.file.syntax === "proto3" && label === "optional" && oneof === undefined) || undefined;
    const oneofIndex = proto3Optional ? oneofs.push(`_${name}`) - 1 : oneofs.indexOf(oneof ?? "");
    const code = SCALARS.get(type)?.code;
    return {
      name,
      number,
      label: LABEL[label],
      type: code ?? (enumOf(schema, own) ? TYPE.enum : TYPE.message),
      typeName: code ? undefined : type,
      oneofIndex: oneofIndex < 0 ? undefined : oneofIndex,
      proto3Optional,
      options: packed === undefined && !params?.length ? undefined : { packed, fieldMeta: params && { params } },
    };
  });
  return {
    name: shortName(message),
    field,
    nestedType: message.messages.map((nested) => messageDescriptor(nested, schema)),
    enumType: message.enums.map(enumDescriptor),
    oneofDecl: oneofs.map((name) => ({ name })),
    options: message.isMapEntry ? { mapEntry: true } : undefined,
  };
}

export function toDescriptor(schema: ProtoSchema): string {
  const { file } = schema;
  const descriptor: FileDescriptor = {
    name: "default",
    syntax: file.syntax,
    package: file.package || undefined,
    dependency: file.imports,
    messageType: file.messages.map((message) => messageDescriptor(message, schema)),
    enumType: file.enums.map(enumDescriptor),
  };
  return Buffer.from(descriptorType().encode(descriptor).finish()).toString("base64");
}

function labelFrom(
  { label, proto3Optional, oneofIndex }: FieldDescriptor,
  syntax: ProtoFile["syntax"],
): ProtoField["label"] {
  if (label === LABEL.repeated) return "repeated";
  if (label === LABEL.required) return "required";
  return syntax === "proto2" || proto3Optional || oneofIndex !== undefined ? "optional" : "implicit";
}

function enumFrom({ name, value }: EnumDescriptor, scope: string): ProtoEnum {
  return { fullName: `${scope}.${name}`, values: value.map((own) => ({ name: own.name, number: own.number ?? 0 })) };
}

function messageFrom(message: MessageDescriptor, scope: string, syntax: ProtoFile["syntax"]): ProtoMessage {
  const fullName = `${scope}.${message.name}`;
  const fields = message.field.map((field): ProtoField => {
    const { name, number, type, typeName, oneofIndex, proto3Optional, options } = field;
    if (type === TYPE.group) throw new ValueError(`field ${name} is a group, which is not supported`);
    return {
      name,
      number,
      type: typeName || ([...SCALARS].find(([, { code }]) => code === type)?.[0] ?? ""),
      label: labelFrom(field, syntax),
      packed: options?.packed,
      oneof: oneofIndex === undefined || proto3Optional ? undefined : message.oneofDecl[oneofIndex].name,
      params: options?.fieldMeta?.params,
    };
  });
  return {
    fullName,
    fields,
    messages: message.nestedType.map((nested) => messageFrom(nested, fullName, syntax)),
    enums: message.enumType.map((nested) => enumFrom(nested, fullName)),
    isMapEntry: message.options?.mapEntry,
  };
}

export function fromDescriptor(base64: string): ProtoFile {
  return asValueError(() => {
    const type = descriptorType();
    const file = type.toObject(type.decode(Buffer.from(base64, "base64")), { arrays: true }) as FileDescriptor;
    if (file.syntax === "editions") throw new ValueError("a descriptor must be of proto2 or proto3");
    const syntax = file.syntax === "proto3" ? "proto3" : "proto2";
    const scope = file.package ? `.${file.package}` : "";
    return {
      syntax,
      package: file.package ?? "",
      imports: file.dependency,
      messages: file.messageType.map((message) => messageFrom(message, scope, syntax)),
      enums: file.enumType.map((own) => enumFrom(own, scope)),
    };
  });
}
