/** Prints a file in the layout that Confluent's registry uses. */
import {
  oneofsOf,
  type ProtoEnum,
  type ProtoField,
  type ProtoFile,
  type ProtoMessage,
  type ProtoScope,
  shortName,
} from "./proto-file.ts";

const indent = (lines: readonly string[]): string[] => lines.map((line) => line && `  ${line}`);

const block = (head: string, lines: readonly string[]): string[] => [`${head} {`, ...indent(lines), "}"];

function paragraphs(...groups: readonly string[][]): string[] {
  return groups.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function fieldLine(field: ProtoField, { fullName }: ProtoMessage): string {
  const { name, number, label, oneof, packed, params = [] } = field;
  const isNested = field.type.startsWith(`${fullName}.`);
  const type = isNested ? field.type.slice(fullName.length + 1) : field.type.replace(/^\.(?=google\.|confluent\.)/, "");
  const pairs = params.map(({ key, value }) => `{ key: ${JSON.stringify(key)}, value: ${JSON.stringify(value)} }`);
  const options = [
    ...(packed === undefined ? [] : [`packed = ${packed}`]),
    ...(pairs.length > 0 ? [`(confluent.field_meta) = { params: [${pairs.join(", ")}] }`] : []),
  ];
  const prefix = label === "implicit" || oneof !== undefined ? "" : `${label} `;
  return `${prefix}${type} ${name} = ${number}${options.length > 0 ? ` [${options.join(", ")}]` : ""};`;
}

function enumLines(type: ProtoEnum): string[] {
  const hasAliases = new Set(type.values.map(({ number }) => number)).size < type.values.length;
  const values = type.values.map(({ name, number }) => `${name} = ${number};`);
  return block(`enum ${shortName(type)}`, hasAliases ? ["option allow_alias = true;", ...values] : values);
}

function messageLines(message: ProtoMessage): string[] {
  const members = (oneof?: string): string[] =>
    message.fields.filter((field) => field.oneof === oneof).map((field) => fieldLine(field, message));
  const oneofs = oneofsOf(message).flatMap((oneof) => block(`oneof ${oneof}`, members(oneof)));
  const options = message.isMapEntry ? ["option map_entry = true;"] : [];
  return block(`message ${shortName(message)}`, paragraphs(options, members(), oneofs, scopeLines(message)));
}

function scopeLines({ messages, enums }: ProtoScope): string[] {
  return [...messages.flatMap(messageLines), ...enums.flatMap(enumLines)];
}

export function printProto(file: ProtoFile): string {
  const head = [`syntax = "${file.syntax}";`, ...(file.package ? [`package ${file.package};`] : [])];
  const imports = file.imports.map((name) => `import ${JSON.stringify(name)};`);
  return `${paragraphs(head, imports, scopeLines(file)).join("\n")}\n`;
}
