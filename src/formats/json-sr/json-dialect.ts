import { type Json, jsonText } from "../../types/json.ts";
import { numberIn } from "../registry/connect-types.ts";
import type { Dialect } from "../registry/dialect.ts";
import { compactText, sortedText } from "../registry/json-text.ts";
import { PairWalk } from "../registry/pair-walk.ts";
import { ANY_SHAPE, parseJsonSchema, type Shape, type Variant } from "./json-schema.ts";

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const MAY_ONLY_BE_DROPPED = ["pattern", "multipleOf", "uniqueItems", "not", "dependencies", "patternProperties"];

function valuesOf({ keywords }: Variant): string[] | undefined {
  const values = keywords.has("const") ? [keywords.get("const") as Json] : keywords.get("enum");
  return Array.isArray(values) ? values.map(jsonText) : undefined;
}

/** The keywords by which the reader allows less than the writer. */
function narrowings(reader: Variant, writer: Variant): string[] {
  const text = ({ keywords }: Variant, name: string): string => jsonText(keywords.get(name) ?? false);
  const bound = ({ keywords }: Variant, name: string, none: number): number => numberIn(keywords.get(name)) ?? none;
  const allowed = valuesOf(reader);
  const known = new Set(allowed);
  return [
    ...LOWER_BOUNDS.filter((name) => bound(reader, name, -Infinity) > bound(writer, name, -Infinity)),
    ...UPPER_BOUNDS.filter((name) => bound(reader, name, Infinity) < bound(writer, name, Infinity)),
    ...MAY_ONLY_BE_DROPPED.filter(
      (name) => text(reader, name) !== "false" && text(reader, name) !== text(writer, name),
    ),
    ...(allowed && !valuesOf(writer)?.every((value) => known.has(value)) ? ["enum"] : []),
  ];
}

/** A property that only one side names is taken to be absent from the other's data, so adding an optional one is allowed. */
function compareVariants(reader: Variant, writer: Variant, path: string, walk: PairWalk<Shape>): void {
  for (const keyword of narrowings(reader, writer)) walk.report(path, `${keyword} allows less than before`);
  for (const name of reader.required) {
    const hasDefault = reader.properties.get(name)?.default !== undefined;
    if (!hasDefault && !writer.required.includes(name))
      walk.report(`${path}/${name}`, "the property is required, with no default");
  }
  for (const [name, written] of writer.properties) {
    const wanted = reader.properties.get(name) ?? reader.others;
    if (wanted) walk.visit(wanted, written, `${path}/${name}`);
  }
  if (reader.others && writer.type === "object") walk.visit(reader.others, writer.others ?? ANY_SHAPE, `${path}/*`);
  if (reader.items && writer.type === "array") walk.visit(reader.items, writer.items ?? ANY_SHAPE, `${path}/*`);
}

/** Among several alternatives of one type, the likeliest counterpart: the same title or values, the most properties in common. */
function likeness(reader: Variant, writer: Variant): number {
  const shared = [...writer.properties.keys()].filter((name) => reader.properties.has(name)).length;
  const sameTitle = reader.keywords.get("title") === writer.keywords.get("title");
  return shared + Number(sameTitle) * writer.properties.size - narrowings(reader, writer).length;
}

function compare(reader: Shape, writer: Shape, path: string, walk: PairWalk<Shape>): void {
  for (const written of writer.variants) {
    const [match] = reader.variants
      .filter(
        ({ type }) => type === written.type || type === "any" || (type === "number" && written.type === "integer"),
      )
      .sort((left, right) => likeness(right, written) - likeness(left, written));
    if (!match) walk.report(path, `a value of type ${written.type} is not allowed`);
    else if (written.type !== "null") compareVariants(match, written, path, walk);
  }
}

export const jsonDialect: Dialect = {
  normalize(source) {
    parseJsonSchema(source);
    return compactText(source.schema);
  },
  essence: ({ schema }) => sortedText(schema),
  incompatibilities: (reader, writer) =>
    new PairWalk(compare).visit(parseJsonSchema(reader), parseJsonSchema(writer)).run(),
};
