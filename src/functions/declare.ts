import type { SqlType } from "../types/sql-type.ts";
import type { Row, Value } from "../types/value.ts";
import type { ArgumentsOf, Parameter, Pattern, ValueOf } from "./pattern.ts";

/** What is known of a call before any row. Both lists go by argument. */
export type CallSite = Readonly<{
  /** After implicit casts. A lambda has its result's type, and a time unit is a BIGINT. */
  types: readonly SqlType[];
  /** `undefined` where the argument is not a literal. */
  literals: readonly (Value | undefined)[];
  /** The query's `ksql.functions.*` settings and `freshet.ksqldb.quirks`, by full name. */
  settings: Readonly<Record<string, string>>;
}>;

export type Overload<Body> = Readonly<{
  parameters: readonly Parameter[];
  returns: Pattern;
  /** Gives the exact type where `returns` leaves it open. Throws `ValueError` to refuse the call. */
  resultType?: (call: CallSite) => SqlType;
  /** Stands in for the function's own `isVolatile`, where its overloads differ. */
  isVolatile?: boolean;
  /** Runs once per call site and task, so it may prepare patterns and keep caches. */
  bind: (call: CallSite, resultType: SqlType) => Body;
}>;

/** One argument per parameter. A body that throws gives NULL and an entry in the processing log. */
export type ScalarBody = (...args: never[]) => Value;

/** Gives one value per output row. */
export type TableBody = (...args: never[]) => Value[] | null;

/** The distinct values of a group that are not NULL. The engine stores them one by one, so a large group stays cheap. */
export type DistinctValues = Readonly<{ size: number; least(): Value; greatest(): Value }>;

/**
 * Folds a group's rows into a state that is itself a `Value`, so that the engine can store it.
 *
 * `add`, `remove` and `merge` may change the state in place and return it, so `result` must share nothing with it
 * that they change. After the state, `add` and `remove` take one argument per parameter that is not a literal.
 */
export type Fold<State extends Value = Value, Arguments extends Row = Row> = {
  initial(): State;
  add(state: State, ...args: Arguments): State;
  /** Takes a row back out. Needed to aggregate a table, unless `ofDistinct` is given. */
  remove?(state: State, ...args: Arguments): State;
  /** Joins two sessions; `earlier` holds the rows that came first. */
  merge(earlier: State, later: State): State;
  result(state: State): Value;
};

/** The engine uses `fold` where it is enough, else `ofDistinct` over the first argument. */
export type AggregateBody = Readonly<{
  fold?: Fold;
  /** Cheaper than `fold`, with a state of its own. The engine uses it instead where no row is ever taken back. */
  appendOnlyFold?: Fold;
  ofDistinct?: (values: DistinctValues) => Value;
  /** Cheaper than `ofDistinct` where no row is ever taken back. It is given each distinct value once. */
  distinctFold?: Fold;
}>;

/**
 * Shown in the reference and run as a test. `result` is the value as REST shows it in JSON.
 * In an aggregate's example, `over` lists SQL expressions: the values of column `x`, row by row.
 * A table function's result is the array of its rows.
 */
export type Example = Readonly<{ sql: string; result: unknown; over?: readonly string[] }>;

type Declaration<Body> = Readonly<{
  name: string;
  aliases?: readonly string[];
  category: string;
  summary: string;
  /** Whether equal arguments may give different results. A user's function counts as volatile unless this is false. */
  isVolatile?: boolean;
  /** For an aggregate: whether its result depends on the order of its rows. A user's does unless this is false. */
  dependsOnOrder?: boolean;
  overloads: readonly Overload<Body>[];
  examples: readonly Example[];
}>;

export type ScalarFunction = Declaration<ScalarBody> & Readonly<{ kind: "SCALAR" }>;
export type TableFunction = Declaration<TableBody> & Readonly<{ kind: "TABLE" }>;

type AggregateDeclaration = Declaration<AggregateBody> &
  Readonly<{
    /**
     * How the function takes a call's ORDER BY. With `keys`, further arguments follow the written ones: a literal such as
     * 'DISTINCT, DESC NULLS LAST', then the keys. With `value`, `f(a) WITHIN GROUP (ORDER BY x)` is `f(x, a, descending)`.
     */
    orderBy?: "keys" | "value";
  }>;

export type AggregateFunction = AggregateDeclaration & Readonly<{ kind: "AGGREGATE" }>;
export type SqlFunction = ScalarFunction | TableFunction | AggregateFunction;

export function scalarFunction(declaration: Declaration<ScalarBody>): ScalarFunction {
  return { kind: "SCALAR", ...declaration };
}

export function tableFunction(declaration: Declaration<TableBody>): TableFunction {
  return { kind: "TABLE", ...declaration };
}

export function aggregateFunction(declaration: AggregateDeclaration): AggregateFunction {
  return { kind: "AGGREGATE", ...declaration };
}

type TypedBody<Parameters extends readonly Parameter[], Returns> = (
  ...args: ArgumentsOf<Parameters>
) => ValueOf<Returns> | null;

/** A scalar overload whose body needs nothing but its arguments. */
export function overload<const Parameters extends readonly Parameter[], const Returns extends Pattern>(
  parameters: Parameters,
  returns: Returns,
  body: TypedBody<Parameters, Returns>,
): Overload<ScalarBody> {
  return boundOverload(parameters, returns, () => body);
}

/** An overload that reads the clock or draws by chance, in a function whose other overloads do not. */
export function volatile<Body>(overload: Overload<Body>): Overload<Body> {
  return { ...overload, isVolatile: true };
}

/** A scalar overload whose body, or result type, depends on the call site. */
export function boundOverload<const Parameters extends readonly Parameter[], const Returns extends Pattern>(
  parameters: Parameters,
  returns: Returns,
  bind: (call: CallSite, resultType: SqlType) => TypedBody<Parameters, Returns>,
  resultType?: (call: CallSite) => SqlType,
): Overload<ScalarBody> {
  return { parameters, returns, resultType, bind: bind as unknown as Overload<ScalarBody>["bind"] };
}
