import { literalValue } from "../../planner/expressions/literal.ts";
import { hasPrimitiveValues } from "../../types/common-type.ts";
import type { SqlType } from "../../types/sql-type.ts";
import { compareValues, valuesEqual } from "../../types/value.ts";
import { allPresent, attempt, type Emitter, type ExprOf, emit, type Operand, truth } from "./emitter.ts";
import { likeOperation } from "./like.ts";

function equality({ code }: Emitter, type: SqlType, left: Operand, right: Operand): string {
  return hasPrimitiveValues(type)
    ? `${left.js} === ${right.js}`
    : `${code.helper(valuesEqual)}(${left.js}, ${right.js})`;
}

/** Writes a block, and gives `body` the statement that leaves it. Long chains stay flat this way. */
function leavableBlock({ code }: Emitter, body: (leave: string) => void): void {
  const label = code.name("done");
  code.block(`${label}:`, () => body(`break ${label};`));
}

export function emitComparison(expr: ExprOf<"comparison">, emitter: Emitter): Operand {
  const { code } = emitter;
  const [left, right] = [emit(expr.left, emitter), emit(expr.right, emitter)];
  const { type } = expr.left;
  const ofPresent = (test: string): Operand =>
    truth(emitter, [allPresent([left, right]), test].filter(Boolean).join(" && "));
  switch (expr.operator) {
    case "IS DISTINCT FROM":
    case "IS NOT DISTINCT FROM": {
      const negation = expr.operator === "IS DISTINCT FROM" ? "!" : "";
      return truth(emitter, `${negation}${code.helper(valuesEqual)}(${left.js}, ${right.js})`);
    }
    case "=":
      return ofPresent(equality(emitter, type, left, right));
    case "<>":
      return ofPresent(`!(${equality(emitter, type, left, right)})`);
    default:
      if (hasPrimitiveValues(type)) return ofPresent(`${left.js} ${expr.operator} ${right.js}`);
      return ofPresent(`${code.helper(compareValues)}(${left.js}, ${right.js}) ${expr.operator} 0`);
  }
}

/** SQL's three-valued AND and OR: an operand that decides the result wins over a NULL. */
export function emitLogical(expr: ExprOf<"and" | "or">, emitter: Emitter): Operand {
  const { code } = emitter;
  const decisive = expr.kind === "or";
  const result = code.local("test", String(!decisive));
  let nullable = false;
  leavableBlock(emitter, (leave) => {
    for (const part of expr.operands) {
      const operand = emit(part, emitter);
      code.line(`if (${operand.js} === ${decisive}) { ${result} = ${decisive}; ${leave} }`);
      if (operand.nullable) code.line(`if (${operand.js} === null) ${result} = null;`);
      nullable ||= operand.nullable;
    }
  });
  return { js: result, nullable };
}

/** As with `=`, NULL is in no list and matches nothing. */
export function emitIn(expr: ExprOf<"in">, emitter: Emitter): Operand {
  const { code } = emitter;
  const { type } = expr.operand;
  const operand = emit(expr.operand, emitter);
  const hashed = new Set(hasPrimitiveValues(type) ? expr.items.filter(({ kind }) => kind === "literal") : []);
  const values = new Set([...hashed].map(literalValue).filter((value) => value !== null && !Number.isNaN(value)));
  const result = truth(emitter, values.size > 0 ? `${code.constant(values, "listed")}.has(${operand.js})` : "false");
  const others = expr.items.filter((item) => !hashed.has(item));
  if (others.length === 0) return result;
  leavableBlock(emitter, (leave) => {
    code.line(`if (${result.js} || ${operand.js} === null) ${leave}`);
    for (const item of others) {
      code.line(`if (${equality(emitter, type, operand, emit(item, emitter))}) { ${result.js} = true; ${leave} }`);
    }
  });
  return result;
}

export function emitLike(expr: ExprOf<"like">, emitter: Emitter): Operand {
  const [text, pattern] = [emit(expr.operand, emitter), emit(expr.pattern, emitter)];
  const like = emitter.code.constant(likeOperation(expr.escape), "like");
  return attempt(emitter, [text, pattern], `${like}(${text.js}, ${pattern.js})`);
}

export function emitCase(expr: ExprOf<"case">, emitter: Emitter): Operand {
  const { code } = emitter;
  const chosen = code.local("chosen", "null");
  leavableBlock(emitter, (leave) => {
    for (const { when, result } of expr.branches) {
      code.block(`if (${emit(when, emitter).js} === true)`, () => {
        code.line(`${chosen} = ${emit(result, emitter).js};`);
        code.line(leave);
      });
    }
    code.line(`${chosen} = ${emit(expr.otherwise, emitter).js};`);
  });
  return { js: chosen, nullable: true };
}
