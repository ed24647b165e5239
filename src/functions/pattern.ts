import type { SqlType } from "../types/sql-type.ts";
import type { Integer, Value } from "../types/value.ts";

/** What a parameter accepts, or a function returns: a SQL type in which parts may be left open. */
export type Pattern =
  | SqlType
  /** Any type; the same one wherever the name recurs in an overload. */
  | Readonly<{ kind: "variable"; name: string }>
  /** Any type, chosen anew for each argument. */
  | Readonly<{ kind: "any" }>
  /** A DECIMAL of any precision and scale. The body learns them through `bind`. */
  | Readonly<{ kind: "anyDecimal" }>
  | Readonly<{ kind: "ARRAY"; element: Pattern }>
  | Readonly<{ kind: "MAP"; key: Pattern; value: Pattern }>
  | Readonly<{ kind: "lambda"; parameters: readonly Pattern[]; result: Pattern }>
  /** A bare unit such as DAYS. The body gets its length in milliseconds. */
  | Readonly<{ kind: "timeUnit" }>;

export const T = { kind: "variable", name: "T" } as const;
export const U = { kind: "variable", name: "U" } as const;
export const K = { kind: "variable", name: "K" } as const;
export const V = { kind: "variable", name: "V" } as const;
export const ANY = { kind: "any" } as const;
export const ANY_DECIMAL = { kind: "anyDecimal" } as const;
export const TIME_UNIT = { kind: "timeUnit" } as const;

export function lambdaOf<const Result extends Pattern>(
  parameters: readonly Pattern[],
  result: Result,
): Readonly<{ kind: "lambda"; parameters: readonly Pattern[]; result: Result }> {
  return { kind: "lambda", parameters, result };
}

type ValueOfKind = {
  BOOLEAN: boolean;
  INTEGER: number;
  BIGINT: Integer;
  DOUBLE: number;
  DECIMAL: Integer;
  anyDecimal: Integer;
  STRING: string;
  BYTES: Buffer;
  TIME: number;
  DATE: number;
  TIMESTAMP: number;
  timeUnit: number;
  STRUCT: Value[];
};

/** The JavaScript type of a value that matches `P` and is not NULL. */
export type ValueOf<P> = P extends { kind: keyof ValueOfKind }
  ? ValueOfKind[P["kind"]]
  : P extends { kind: "ARRAY"; element: infer Element }
    ? (ValueOf<Element> | null)[]
    : P extends { kind: "MAP"; key: infer Key; value: infer Item }
      ? Map<ValueOf<Key> | null, ValueOf<Item> | null>
      : P extends { kind: "lambda"; result: infer Result }
        ? (...args: Value[]) => ValueOf<Result> | null
        : NonNullable<Value>;

export type Parameter<P extends Pattern = Pattern, Nullable extends boolean = boolean> = Readonly<{
  name: string;
  pattern: P;
  /** Otherwise a NULL here makes the result NULL (an aggregate skips the row), and the body is not called. */
  nullable: Nullable;
  /** Takes any number of arguments, which reach the body as one array. At most one per overload. */
  variadic?: true;
  /** Must be a literal. It reaches `bind` in `literals`; an aggregate's `add` is not given it. */
  literal?: true;
}>;

export function param<const P extends Pattern>(name: string, pattern: P): Parameter<P, false> {
  return { name, pattern, nullable: false };
}

export function nullable<const P extends Pattern>(name: string, pattern: P): Parameter<P, true> {
  return { name, pattern, nullable: true };
}

export function variadic<const P extends Pattern>(name: string, pattern: P): Parameter<P, true> & { variadic: true } {
  return { name, pattern, nullable: true, variadic: true };
}

export function literal<const P extends Pattern>(name: string, pattern: P): Parameter<P, false> & { literal: true } {
  return { name, pattern, nullable: false, literal: true };
}

type ArgumentOf<P> = P extends { pattern: infer Matched; nullable: infer Nullable }
  ? P extends { variadic: true }
    ? (ValueOf<Matched> | null)[]
    : ValueOf<Matched> | (Nullable extends true ? null : never)
  : never;

export type ArgumentsOf<Parameters extends readonly Parameter[]> = {
  -readonly [Index in keyof Parameters]: ArgumentOf<Parameters[Index]>;
};
