import { decimalText, fitDecimal, parseDecimal } from "../../types/decimal.ts";
import { doubleText } from "../../types/double.ts";
import { type Json, JsonNumber, jsonString, jsonText } from "../../types/json.ts";
import type { SqlType } from "../../types/sql-type.ts";
import {
  dateText,
  exactTimeText,
  parseDate,
  parseTime,
  parseTimestamp,
  timestampText,
  timeText,
} from "../../types/time.ts";
import type { Integer, Value } from "../../types/value.ts";
import { fitCalendar, scalarFromText } from "../scalar-text.ts";
import { convertJson, convertNumber, type JsonDialect } from "./json-values.ts";

const TIME_TYPES = {
  TIMESTAMP: { print: timestampText, parse: parseTimestamp },
  DATE: { print: dateText, parse: parseDate },
  TIME: { print: timeText, parse: parseTime },
};

/** With this request header, a TIME keeps the milliseconds that ksqlDB drops. ksqlDB ignores it. */
export const EXACT_TIMES_HEADER = "freshet-exact-times";

type Place = "plain" | "exact" | "struct";

/** Inside a STRUCT, ksqlDB gives time types as numbers and drops a decimal's trailing zeros; its clients expect that. */
function render(value: Value, type: SqlType, place: Place): string {
  const inStruct = place === "struct";
  if (value === null) return "null";
  switch (type.kind) {
    case "STRING":
      return jsonString(value as string);
    case "DOUBLE":
      return Number.isFinite(value) ? doubleText(value as number) : `"${value}"`;
    case "DECIMAL": {
      const text = decimalText(value as Integer, type.scale);
      return inStruct ? text.replace(/(\.\d+?)0+$/, "$1") : text;
    }
    case "BYTES":
      return `"${(value as Buffer).toString("base64")}"`;
    case "TIMESTAMP":
    case "DATE":
    case "TIME":
      if (place === "exact" && type.kind === "TIME" && (value as number) % 1000 !== 0)
        return `"${exactTimeText(value as number)}"`;
      return inStruct ? String(value) : `"${TIME_TYPES[type.kind].print(value as number)}"`;
    case "ARRAY":
      return `[${(value as Value[]).map((item) => render(item, type.element, place)).join(",")}]`;
    case "MAP": {
      const members = Array.from(value as Map<Value, Value>, ([key, item]) => {
        const name = render(key, type.key, place);
        return `${name.startsWith('"') ? name : JSON.stringify(name)}:${render(item, type.value, place)}`;
      });
      return `{${members.join(",")}}`;
    }
    case "STRUCT": {
      const members = type.fields.map(
        (field, index) => `${JSON.stringify(field.name)}:${render((value as Value[])[index], field.type, "struct")}`,
      );
      return `{${members.join(",")}}`;
    }
    default:
      return String(value);
  }
}

/** One column's value as JSON text, as the REST API sends it. */
export function restJson(value: Value, type: SqlType, hasExactTimes = false): string {
  return render(value, type, hasExactTimes ? "exact" : "plain");
}

const QUOTED_NAME = /^([`"])(.*)\1$/s;

export const REQUEST_DIALECT: JsonDialect = {
  scalar(json, type) {
    if (type.kind === "BOOLEAN") return undefined;
    if (type.kind === "STRING") return typeof json === "string" ? json : jsonText(json);
    const text = json instanceof JsonNumber ? json.text : json;
    if (typeof text !== "string") return undefined;
    if (type.kind === "DECIMAL") return fitDecimal(parseDecimal(text), type, "half-up");
    if (json instanceof JsonNumber) return fitCalendar(convertNumber(json, type, "exact"), type);
    if (type.kind === "TIMESTAMP" || type.kind === "DATE" || type.kind === "TIME") {
      return TIME_TYPES[type.kind].parse(text);
    }
    // JSON has no number for these, so they come back as `restJson` sent them.
    const isNonFinite = type.kind === "DOUBLE" && /^(?:NaN|-?Infinity)$/.test(text);
    return isNonFinite || type.kind === "BYTES" ? scalarFromText(text, type) : undefined;
  },
  foldName: (name) => QUOTED_NAME.exec(name)?.[2] ?? name.toUpperCase(),
};

/**
 * Reads a value that a user sent. A name matches a field exactly, in upper case, or exactly inside backticks or double
 * quotes. To read a whole row, pass a STRUCT of its columns.
 */
export function valueFromJson(json: Json, type: SqlType): Value {
  return convertJson(json, type, REQUEST_DIALECT);
}
