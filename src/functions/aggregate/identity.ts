import type { Value } from "../../types/value.ts";

/** Text that is the same for two values of one type exactly if they are equal. */
export function identityText(value: Value): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(identityText)}]`;
  return value instanceof Map ? `{${[...value].map(identityText).sort()}}` : `<${value.toString("base64")}>`;
}
