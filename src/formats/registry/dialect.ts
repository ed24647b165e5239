import type { RegisteredSchema } from "./schema-registry.ts";

/** A schema with all that is needed to parse it. */
export type SchemaSource = Pick<RegisteredSchema, "schema" | "imports">;

/** What the built-in registry must know of a schema language. Each method throws `ValueError` for an invalid schema. */
export type Dialect = Readonly<{
  /** The text to store. */
  normalize(source: SchemaSource): string;
  /** Equal for two schemas that differ only in how a client printed them. */
  essence(source: SchemaSource): string;
  /** Why data written with `writer` may be unreadable with `reader`. */
  incompatibilities(reader: SchemaSource, writer: SchemaSource): string[];
}>;

/** The `imports` of a schema, given what each of its references names: each text once, after those that it needs. */
export function importsOf(
  targets: readonly (readonly [name: string, target: SchemaSource])[],
): SchemaSource["imports"] {
  return [...new Map(targets.flatMap(([name, { schema, imports }]) => [...imports, [name, schema] as const]))];
}
