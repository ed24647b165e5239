import { decimalText } from "./decimal.ts";
import { doubleText } from "./double.ts";
import type { SqlType } from "./sql-type.ts";
import { dateText, timestampText, timeText } from "./time.ts";
import type { Integer, Value } from "./value.ts";

/** A value as `CAST(… AS STRING)` gives it. Nested values take the form that Java gives them in ksqlDB. */
export function valueText(value: Value, type: SqlType): string {
  if (value === null) return "null";
  switch (type.kind) {
    case "DOUBLE":
      return doubleText(value as number);
    case "DECIMAL":
      return decimalText(value as Integer, type.scale);
    case "BYTES":
      return (value as Buffer).toString("base64");
    case "TIME":
      return timeText(value as number);
    case "DATE":
      return dateText(value as number);
    case "TIMESTAMP":
      return timestampText(value as number);
    case "ARRAY":
      return `[${(value as Value[]).map((item) => valueText(item, type.element)).join(", ")}]`;
    case "MAP": {
      const entries = [...(value as Map<Value, Value>)];
      return `{${entries.map(([key, item]) => `${valueText(key, type.key)}=${valueText(item, type.value)}`).join(", ")}}`;
    }
    case "STRUCT": {
      const fields = (value as Value[]).flatMap((item, index) =>
        item === null ? [] : `${type.fields[index].name}=${valueText(item, type.fields[index].type)}`,
      );
      return `Struct{${fields.join(",")}}`;
    }
    default:
      return String(value);
  }
}
