import { delimitedFormat } from "./delimited/delimited-format.ts";
import type { Format } from "./format.ts";
import { jsonFormat } from "./json/json-format.ts";
import { kafkaFormat } from "./kafka/kafka-format.ts";
import { noneFormat } from "./none/none-format.ts";

/** Formats by upper-case name. */
export type FormatRegistry = ReadonlyMap<string, Format>;

const BUILT_IN_FORMATS: readonly Format[] = [kafkaFormat, jsonFormat, delimitedFormat, noneFormat];

export function formatRegistry(extensions: readonly Format[] = []): FormatRegistry {
  return new Map([...BUILT_IN_FORMATS, ...extensions].map((format) => [format.name.toUpperCase(), format]));
}
