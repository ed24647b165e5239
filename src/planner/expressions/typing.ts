import type { Expression } from "../../sql/ast-expression.ts";
import { refuse } from "../../sql/sql-error.ts";
import { BOOLEAN, typeText } from "../../types/sql-type.ts";
import { castTo } from "./coerce.ts";
import type { Expr } from "./expr.ts";
import type { Scope } from "./scope.ts";

export type NodeOf<Kind extends Expression["kind"]> = Extract<Expression, { kind: Kind }>;

/** What the rule for one kind of node needs of the walk over an expression. */
export type Typing = Readonly<{
  scope: Scope;
  /** The parameters of the lambdas around the node, outermost first. A parameter's place here is its slot. */
  parameters: readonly Readonly<{ name: string; expr: Expr }>[];
  /** How many more nodes BETWEEN and CASE may repeat in the whole expression. */
  budget: { repeatedNodes: number };
  type(node: Expression, typing: Typing): Expr;
}>;

export function typeChild(node: Expression, typing: Typing): Expr {
  return typing.type(node, typing);
}

export function typeCondition(node: Expression, typing: Typing, owner: string): Expr {
  const expr = typeChild(node, typing);
  if (expr.type.kind === "BOOLEAN" || expr.type.kind === "NULL") return castTo(expr, BOOLEAN);
  return refuse(node, `${owner} needs a BOOLEAN, not ${typeText(expr.type)}`, "Compare the value with something.");
}
