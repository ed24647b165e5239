/** For the two schema languages that are written in JSON. */
import { type Json, jsonText, parseJson } from "../../types/json.ts";

function sorted(json: Json): Json {
  if (Array.isArray(json)) return json.map(sorted);
  if (!(json instanceof Map)) return json;
  return new Map([...json.keys()].sort().map((name) => [name, sorted(json.get(name) ?? null)]));
}

export function compactText(text: string): string {
  return jsonText(parseJson(text));
}

/** Compact, with every object's fields in alphabetical order. */
export function sortedText(text: string): string {
  return jsonText(sorted(parseJson(text)));
}
