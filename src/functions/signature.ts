import { typeText } from "../types/sql-type.ts";
import type { Overload, SqlFunction } from "./declare.ts";
import type { Parameter, Pattern } from "./pattern.ts";

export function patternText(pattern: Pattern): string {
  switch (pattern.kind) {
    case "variable":
      return pattern.name;
    case "any":
      return "ANY";
    case "anyDecimal":
      return "DECIMAL";
    case "timeUnit":
      return "TIME_UNIT";
    case "ARRAY":
      return `ARRAY<${patternText(pattern.element)}>`;
    case "MAP":
      return `MAP<${patternText(pattern.key)}, ${patternText(pattern.value)}>`;
    case "lambda":
      return `(${pattern.parameters.map(patternText).join(", ")}) => ${patternText(pattern.result)}`;
    default:
      return typeText(pattern);
  }
}

function parameterText({ name, pattern, variadic }: Parameter): string {
  return `${name} ${patternText(pattern)}${variadic ? "..." : ""}`;
}

/** Such as `LEN(text STRING) -> INTEGER`. */
export function signatureText(declared: SqlFunction, { parameters, returns }: Overload<unknown>): string {
  return `${declared.name}(${parameters.map(parameterText).join(", ")}) -> ${patternText(returns)}`;
}
