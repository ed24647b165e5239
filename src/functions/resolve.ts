import { NULL_TYPE, type SqlType } from "../types/sql-type.ts";
import type { Overload } from "./declare.ts";
import { type Bindings, bindVariables, castCost, instantiate } from "./match.ts";
import type { Parameter, Pattern } from "./pattern.ts";

export { patternText, signatureText } from "./signature.ts";

export type Argument =
  | Readonly<{ kind: "value"; type: SqlType; isLiteral?: boolean; isTimeUnit?: boolean }>
  /** `resultType` is asked only once the other arguments fit. */
  | Readonly<{ kind: "lambda"; arity: number; resultType(parameters: readonly SqlType[]): SqlType }>;

/** An overload that accepts a call. The lists go by argument. */
export type Match<Body> = Readonly<{
  overload: Overload<Body>;
  parameters: readonly Parameter[];
  /** What each argument, or a lambda's result, must be cast to. */
  types: readonly SqlType[];
  /** The types of a lambda's parameters; empty for other arguments. */
  lambdaParameters: readonly (readonly SqlType[])[];
  /** Before the overload's own `resultType` has its say. */
  returns: SqlType;
  costs: readonly number[];
}>;

/** The parameter that takes each of `count` arguments. */
export function spreadParameters(parameters: readonly Parameter[], count: number): readonly Parameter[] | undefined {
  const at = parameters.findIndex(({ variadic }) => variadic);
  if (at < 0) return count === parameters.length ? parameters : undefined;
  const repeats = count - parameters.length + 1;
  if (repeats < 0) return undefined;
  return [
    ...parameters.slice(0, at),
    ...new Array<Parameter>(repeats).fill(parameters[at]),
    ...parameters.slice(at + 1),
  ];
}

function hasShapeOf(pattern: Pattern, argument: Argument): boolean {
  if (argument.kind === "lambda") return pattern.kind === "lambda" && pattern.parameters.length === argument.arity;
  return pattern.kind === "timeUnit" ? argument.isTimeUnit === true : pattern.kind !== "lambda";
}

function matchOverload<Body>(overload: Overload<Body>, args: readonly Argument[]): Match<Body> | undefined {
  const parameters = spreadParameters(overload.parameters, args.length);
  if (!parameters?.every(({ pattern }, index) => hasShapeOf(pattern, args[index]))) return undefined;
  const bindings: Bindings = new Map();
  const given = args.map((argument) => (argument.kind === "value" ? argument.type : NULL_TYPE));
  const targets = (): SqlType[] => parameters.map(({ pattern }, index) => instantiate(pattern, bindings, given[index]));
  const costsTo = (types: SqlType[]): number[] => types.map((type, index) => castCost(given[index], type));

  for (const [index, { pattern }] of parameters.entries()) bindVariables(pattern, given[index], bindings);
  if (!costsTo(targets()).every(Number.isFinite)) return undefined;

  const lambdaParameters = parameters.map(({ pattern }, index) => {
    const argument = args[index];
    if (pattern.kind !== "lambda" || argument.kind !== "lambda") return [];
    const types = pattern.parameters.map((part) => instantiate(part, bindings));
    given[index] = argument.resultType(types);
    // The body was typed with the variables as they are, so its result binds only those still open.
    const open: Bindings = new Map();
    bindVariables(pattern.result, given[index], open);
    for (const [name, type] of open) if ((bindings.get(name) ?? NULL_TYPE).kind === "NULL") bindings.set(name, type);
    return types;
  });
  const types = targets();
  const costs = costsTo(types);
  if (!costs.every(Number.isFinite)) return undefined;
  return { overload, parameters, types, lambdaParameters, returns: instantiate(overload.returns, bindings), costs };
}

function isVariadic({ overload }: Match<unknown>): boolean {
  return overload.parameters.some(({ variadic }) => variadic);
}

/** Least first: no casts, then a fixed number of parameters, then the smallest casts, then the fewest open types. */
function rank(match: Match<unknown>): number[] {
  const cost = match.costs.reduce((sum, part) => sum + part, 0);
  const open = match.parameters.filter(({ pattern }) => pattern.kind === "variable" || pattern.kind === "any");
  return [Number(cost > 0), Number(isVariadic(match)), cost, open.length];
}

function compareMatches(left: Match<unknown>, right: Match<unknown>): number {
  const other = rank(right);
  return rank(left).reduce((order, part, index) => order || part - other[index], 0);
}

/**
 * Picks the overload for a call; of equally good ones, the first declared.
 *
 * As in ksqlDB, variadic overloads are not chosen between by chance or by widening: `GREATEST` of an INTEGER and a
 * BIGINT column is ambiguous. Widening a literal is never held against a call.
 */
export function resolveOverload<Body>(
  overloads: readonly Overload<Body>[],
  args: readonly Argument[],
): Match<Body> | "ambiguous" | undefined {
  const [best, next] = overloads.flatMap((overload) => matchOverload(overload, args) ?? []).sort(compareMatches);
  if (!next || !isVariadic(best) || !isVariadic(next)) return best;
  const widens = args.some((argument, index) => argument.kind === "value" && !argument.isLiteral && best.costs[index]);
  return widens || compareMatches(best, next) === 0 ? "ambiguous" : best;
}
