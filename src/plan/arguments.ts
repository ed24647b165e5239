import { type Expr, fingerprint, operandsOf } from "./expr.ts";
import type { NodeOfKind } from "./nodes.ts";

/** A call may give another result each time. */
const hasCall = (expr: Expr): boolean => expr.kind === "call" || operandsOf(expr).some(hasCall);

/**
 * For each column of an aggregate's input, the first that has the same value, and so is the only one to be computed and
 * shuffled. Each argument has a column of its own, and calls often repeat an argument or a FILTER.
 */
export function firstEqualColumns({ input }: NodeOfKind<"aggregate">): number[] {
  const maker = input.kind === "exchange" ? input.input : input;
  if (maker.kind !== "project") return input.columns.map((_, index) => index);
  const prints = maker.exprs.map(fingerprint);
  return maker.exprs.map((expr, index) => (hasCall(expr) ? index : prints.indexOf(prints[index])));
}
