import * as aggregates from "./aggregate/index.ts";
import type { SqlFunction } from "./declare.ts";
import * as scalars from "./scalar/index.ts";
import * as tables from "./table/index.ts";

/** Functions by upper-case name and alias. */
export type FunctionRegistry = ReadonlyMap<string, SqlFunction>;

export const BUILT_IN_FUNCTIONS: readonly SqlFunction[] = [scalars, aggregates, tables].flatMap((family) =>
  Object.values<SqlFunction>(family),
);

export function functionRegistry(extensions: readonly SqlFunction[] = []): FunctionRegistry {
  return new Map(
    [...BUILT_IN_FUNCTIONS, ...extensions].flatMap((declared) =>
      [declared.name, ...(declared.aliases ?? [])].map((name) => [name.toUpperCase(), declared] as const),
    ),
  );
}
