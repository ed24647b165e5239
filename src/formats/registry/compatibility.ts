import { avroDialect } from "../avro/avro-dialect.ts";
import { jsonDialect } from "../json-sr/json-dialect.ts";
import { protobufDialect } from "../protobuf/protobuf-dialect.ts";
import type { Dialect, SchemaSource } from "./dialect.ts";
import type { Schema } from "./schema-registry.ts";

export const DIALECTS: Readonly<Record<Schema["schemaType"], Dialect>> = {
  AVRO: avroDialect,
  JSON: jsonDialect,
  PROTOBUF: protobufDialect,
};

export const COMPATIBILITY_LEVELS = [
  "NONE",
  "BACKWARD",
  "BACKWARD_TRANSITIVE",
  "FORWARD",
  "FORWARD_TRANSITIVE",
  "FULL",
  "FULL_TRANSITIVE",
] as const;

export type CompatibilityLevel = (typeof COMPATIBILITY_LEVELS)[number];

export type Candidate = SchemaSource & Pick<Schema, "schemaType">;

/** Why `next` may not follow version `version` of a subject. */
export function violations(level: CompatibilityLevel, next: Candidate, earlier: Candidate, version: number): string[] {
  if (level === "NONE") return [];
  if (next.schemaType !== earlier.schemaType) {
    return [`version ${version} is of type ${earlier.schemaType}, not ${next.schemaType}`];
  }
  const { incompatibilities } = DIALECTS[next.schemaType];
  const backward = level.startsWith("FORWARD") ? [] : incompatibilities(next, earlier);
  const forward = level.startsWith("BACKWARD") ? [] : incompatibilities(earlier, next);
  return [
    ...backward.map((reason) => `it cannot read data of version ${version}: ${reason}`),
    ...forward.map((reason) => `version ${version} cannot read its data: ${reason}`),
  ];
}
