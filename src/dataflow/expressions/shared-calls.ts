/** Finds the calls that a select list repeats, such as one SPLIT indexed three times, so that each is made once a row. */
import { BUILT_IN_FUNCTIONS } from "../../functions/registry.ts";
import { columnExpr, type Expr, fingerprint, operandsOf } from "../../planner/expressions/expr.ts";

const BUILT_IN_NAMES = new Set(BUILT_IN_FUNCTIONS.map(({ name }) => name));

/** Users' functions, and those with no argument such as RANDOM, may give another result each time. */
function isRepeatable(expr: Expr): boolean {
  const mayVary = expr.kind === "call" && (expr.args.length === 0 || !BUILT_IN_NAMES.has(expr.name));
  return !mayVary && operandsOf(expr).every(isRepeatable);
}

/** The call that `expr` is, or takes a part of. */
function callOf(expr: Expr): Expr | undefined {
  if (expr.kind === "subscript" || expr.kind === "field" || expr.kind === "cast") return callOf(expr.operand);
  return expr.kind === "call" && isRepeatable(expr) ? expr : undefined;
}

function withColumn(expr: Expr, index: number): Expr {
  return "operand" in expr ? { ...expr, operand: withColumn(expr.operand, index) } : columnExpr(index, expr.type);
}

/** `exprs` read a row of `width` columns. The result reads the shared calls as further columns. */
export function withSharedCalls(exprs: readonly Expr[], width: number): { calls: Expr[]; exprs: Expr[] } {
  const found = exprs.map(callOf);
  const prints = found.map((call) => call && fingerprint(call));
  const repeated = [...new Set(prints.filter((print, index) => print && prints.indexOf(print) < index))];
  return {
    calls: repeated.map((print) => found[prints.indexOf(print)] as Expr),
    exprs: exprs.map((expr, index) =>
      repeated.includes(prints[index]) ? withColumn(expr, width + repeated.indexOf(prints[index])) : expr,
    ),
  };
}
