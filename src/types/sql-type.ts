/** SQL types as plain data, so that they can stand in a stored plan. */
export type PrimitiveKind =
  "BOOLEAN" | "INTEGER" | "BIGINT" | "DOUBLE" | "STRING" | "BYTES" | "TIME" | "DATE" | "TIMESTAMP";

export type DecimalType = Readonly<{ kind: "DECIMAL"; precision: number; scale: number }>;
export type ArrayType = Readonly<{ kind: "ARRAY"; element: SqlType }>;
export type MapType = Readonly<{ kind: "MAP"; key: SqlType; value: SqlType }>;
export type StructType = Readonly<{ kind: "STRUCT"; fields: readonly Field[] }>;

export type SqlType =
  | { [Kind in PrimitiveKind]: Readonly<{ kind: Kind }> }[PrimitiveKind]
  | DecimalType
  | ArrayType
  | MapType
  | StructType
  /** The type of a bare NULL, until its context gives it one. No column has it. */
  | Readonly<{ kind: "NULL" }>;

/** A column, or a field of a struct. */
export type Field = Readonly<{ name: string; type: SqlType }>;

export const BOOLEAN = { kind: "BOOLEAN" } as const;
export const INTEGER = { kind: "INTEGER" } as const;
export const BIGINT = { kind: "BIGINT" } as const;
export const DOUBLE = { kind: "DOUBLE" } as const;
export const STRING = { kind: "STRING" } as const;
export const BYTES = { kind: "BYTES" } as const;
export const TIME = { kind: "TIME" } as const;
export const DATE = { kind: "DATE" } as const;
export const TIMESTAMP = { kind: "TIMESTAMP" } as const;
export const NULL_TYPE = { kind: "NULL" } as const;

export function decimalOf(precision: number, scale: number): DecimalType {
  return { kind: "DECIMAL", precision, scale };
}

export function arrayOf<const Element>(element: Element): Readonly<{ kind: "ARRAY"; element: Element }> {
  return { kind: "ARRAY", element };
}

export function mapOf<const Key, const Item>(key: Key, value: Item): Readonly<{ kind: "MAP"; key: Key; value: Item }> {
  return { kind: "MAP", key, value };
}

export function structOf(fields: readonly Field[]): StructType {
  return { kind: "STRUCT", fields };
}

export function quoteName(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}

/** The type as ksqlDB's clients parse it, such as ``STRUCT<`A` DECIMAL(6, 2)>``. */
export function typeText(type: SqlType): string {
  switch (type.kind) {
    case "DECIMAL":
      return `DECIMAL(${type.precision}, ${type.scale})`;
    case "ARRAY":
      return `ARRAY<${typeText(type.element)}>`;
    case "MAP":
      return `MAP<${typeText(type.key)}, ${typeText(type.value)}>`;
    case "STRUCT":
      return `STRUCT<${type.fields.map(fieldText).join(", ")}>`;
    default:
      return type.kind;
  }
}

export function fieldText(field: Field): string {
  return `${quoteName(field.name)} ${typeText(field.type)}`;
}

export function sameType(left: SqlType, right: SqlType): boolean {
  return left.kind === right.kind && typeText(left) === typeText(right);
}

export function isNumeric(type: SqlType): boolean {
  return type.kind === "INTEGER" || type.kind === "BIGINT" || type.kind === "DOUBLE" || type.kind === "DECIMAL";
}

/** Whether `type`, or any type nested in it, passes `test`. */
export function containsType(type: SqlType, test: (nested: SqlType) => boolean): boolean {
  if (test(type)) return true;
  if (type.kind === "ARRAY") return containsType(type.element, test);
  if (type.kind === "MAP") return containsType(type.key, test) || containsType(type.value, test);
  return type.kind === "STRUCT" && type.fields.some((field) => containsType(field.type, test));
}
