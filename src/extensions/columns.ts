/** Columns as users declare them in code, and the TypeScript types that follow from a declaration. */
import type { Field, SqlType, StructType } from "../types/sql-type.ts";

/** By name, as DESCRIBE shows it: in upper case, unless the name was quoted. */
export type Columns = Readonly<Record<string, SqlType>>;

type Scalars = {
  BOOLEAN: boolean;
  INTEGER: number;
  BIGINT: bigint;
  DOUBLE: number;
  DECIMAL: string;
  STRING: string;
  BYTES: Buffer;
  TIME: string;
  DATE: string;
  TIMESTAMP: Date;
};

/** What is also taken where a value is given. */
type Alternatives = { BIGINT: number; DECIMAL: number | bigint; BYTES: Uint8Array; TIMESTAMP: number | string };

type PlainOf<Type, Also> = Type extends { kind: keyof Scalars }
  ? Scalars[Type["kind"]] | (Type["kind"] extends keyof Also ? Also[Type["kind"]] : never)
  : Type extends { kind: "ARRAY"; element: infer Element }
    ? (PlainOf<Element, Also> | null)[]
    : Type extends { kind: "MAP"; key: infer Key; value: infer Item }
      ? Map<PlainOf<Key, Also>, PlainOf<Item, Also> | null>
      : Type extends { columns?: infer Declared }
        ? { -readonly [Name in keyof Declared]: PlainOf<Declared[Name], Also> | null }
        : unknown;

/** A row that Freshet gives. */
export type RowOf<Declared> = { -readonly [Name in keyof Declared]: PlainOf<Declared[Name], unknown> | null };

/** A row that Freshet takes. */
export type InputOf<Declared> = { readonly [Name in keyof Declared]: PlainOf<Declared[Name], Alternatives> | null };

export function fieldsOf(columns: Columns): Field[] {
  return Object.entries(columns).map(([name, type]) => {
    if (typeof type?.kind !== "string") throw new TypeError(`The column ${name} needs a type, such as STRING`);
    return { name, type };
  });
}

/** `columns` is never set: it carries the fields' types for the compiler. */
export function structOf<const Declared extends Columns>(columns: Declared): StructType & { columns?: Declared } {
  return { kind: "STRUCT", fields: fieldsOf(columns) };
}
