import type { Dialect } from "../registry/dialect.ts";
import { compactText, sortedText } from "../registry/json-text.ts";
import { PairWalk } from "../registry/pair-walk.ts";
import { type AvroRecord, type AvroType, branchName, parseAvro, simpleName } from "./avro-schema.ts";

/** The types, other than itself, as which each can be read. */
const PROMOTIONS: Partial<Record<AvroType["kind"], readonly AvroType["kind"][]>> = {
  int: ["long", "float", "double"],
  long: ["float", "double"],
  float: ["double"],
  string: ["bytes"],
  bytes: ["string"],
};

/** Whether the two types match on the surface, by the specification's rules of schema resolution. */
function matches(reader: AvroType, writer: AvroType): boolean {
  if (reader.kind !== writer.kind) return PROMOTIONS[writer.kind]?.includes(reader.kind) ?? false;
  if (!("name" in reader && "name" in writer)) return true;
  return simpleName(reader.name) === simpleName(writer.name) || reader.aliases.includes(writer.name);
}

function compareRecords(reader: AvroRecord, writer: AvroRecord, path: string, walk: PairWalk<AvroType>): void {
  const written = new Map(writer.fields.map((field) => [field.name, field]));
  for (const field of reader.fields) {
    const match = [field.name, ...field.aliases].map((name) => written.get(name)).find(Boolean);
    if (match) walk.visit(field.type, match.type, `${path}/${field.name}`);
    else if (field.default === undefined)
      walk.report(`${path}/${field.name}`, "the field is not in the data and has no default");
  }
}

function compare(reader: AvroType, writer: AvroType, path: string, walk: PairWalk<AvroType>): void {
  if (writer.kind === "union") {
    for (const branch of writer.branches) walk.visit(reader, branch, path);
  } else if (reader.kind === "union") {
    const candidates = reader.branches.filter((branch) => matches(branch, writer));
    const branch =
      candidates.find((own) => "name" in own && "name" in writer && own.name === writer.name) ?? candidates[0];
    if (branch) walk.visit(branch, writer, path);
    else walk.report(path, `the union has no branch for ${branchName(writer)}`);
  } else if (!matches(reader, writer)) {
    walk.report(path, `${branchName(writer)} cannot be read as ${branchName(reader)}`);
  } else if (reader.kind === "record" && writer.kind === "record") {
    compareRecords(reader, writer, path, walk);
  } else if ("items" in reader && "items" in writer) {
    walk.visit(reader.items, writer.items, path);
  } else if (reader.kind === "fixed" && writer.kind === "fixed" && reader.size !== writer.size) {
    walk.report(path, `${writer.size} bytes cannot be read as ${reader.size}`);
  } else if (reader.kind === "enum" && writer.kind === "enum" && !reader.hasDefault) {
    const known = new Set(reader.symbols);
    const missing = writer.symbols.filter((symbol) => !known.has(symbol));
    if (missing.length > 0) walk.report(path, `the enum lacks ${missing.join(", ")}`);
  }
}

export const avroDialect: Dialect = {
  normalize(source) {
    parseAvro(source);
    return compactText(source.schema);
  },
  essence: ({ schema }) => sortedText(schema),
  incompatibilities: (reader, writer) => new PairWalk(compare).visit(parseAvro(reader), parseAvro(writer)).run(),
};
