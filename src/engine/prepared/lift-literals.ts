/** Takes the literals that a WHERE compares with out of a query, so that queries which differ only in them share a plan. */
import { literalValue, numberLiteral } from "../../planner/expressions/literal.ts";
import type { Token } from "../../sql/lexer.ts";
import { fitsInteger } from "../../types/arithmetic.ts";
import { caster } from "../../types/cast.ts";
import { BIGINT, DATE, INTEGER, type SqlType, STRING, TIME, TIMESTAMP, typeText } from "../../types/sql-type.ts";
import { type Value, ValueError } from "../../types/value.ts";

const COMPARISONS = new Set(["=", "<>", "!=", "<", "<=", ">", ">="]);
/** Elsewhere a literal may have to match one in another clause, as in GROUP BY, or be needed for planning. */
const ENDS_OF_WHERE = new Set(["SELECT", "FROM", "GROUP", "PARTITION", "HAVING", "ORDER", "EMIT", "LIMIT"]);
const TYPED_TEXT = new Map([DATE, TIME, TIMESTAMP].map((type) => [type.kind as string, type]));

/** A literal that takes up the tokens from `first` to `last`. */
export type Lifted = Readonly<{ first: number; last: number; type: SqlType; value: Value }>;

function liftedNumber(text: string, first: number, last: number): Lifted {
  // A double holds 15 digits exactly.
  const whole = /^\d{1,15}$/.test(text) ? Number(text) : undefined;
  if (whole !== undefined) return { first, last, type: fitsInteger(whole) ? INTEGER : BIGINT, value: whole };
  const literal = numberLiteral(text);
  return { first, last, type: literal.type, value: literalValue(literal) };
}

/** Throws `ValueError` for one that is not valid. */
function literalAt(tokens: readonly Token[], first: number, mayBeSigned: boolean): Lifted | undefined {
  const [{ kind, key, text }, next] = [tokens[first], tokens[first + 1]];
  if (kind === "string") return { first, last: first, type: STRING, value: text };
  if (kind === "number") return liftedNumber(text, first, first);
  if (key === "-" && mayBeSigned && next.kind === "number") return liftedNumber(`-${next.text}`, first, first + 1);
  const type = next.kind === "string" ? TYPED_TEXT.get(key) : undefined;
  return type && { first, last: first + 1, type, value: caster(STRING, type)?.(next.text) ?? null };
}

/** The compared literals, in order; none if one is not valid, which planning will report. */
export function comparedLiterals(tokens: readonly Token[]): Lifted[] {
  const found: Lifted[] = [];
  let [isInWhere, isInList] = [false, false];
  try {
    for (let at = 1; at < tokens.length - 1; at++) {
      const [{ key }, before] = [tokens[at], tokens[at - 1].key];
      if (key === "WHERE" || ENDS_OF_WHERE.has(key)) isInWhere = key === "WHERE";
      if (key === "(" || key === ")") isInList = key === "(" && (before === "IN" || before === "CAST");
      if (!isInWhere) continue;
      const isCompared = COMPARISONS.has(before) || (isInList && (before === "(" || before === ","));
      const literal = literalAt(tokens, at, isCompared);
      if (!literal || !(isCompared || COMPARISONS.has(tokens[literal.last + 1].key))) continue;
      found.push(literal);
      at = literal.last;
    }
    return found;
  } catch (error) {
    if (error instanceof ValueError) return [];
    throw error;
  }
}

/** Equal for two texts that differ only in the values of `literals`. */
export function shapeOf(text: string, tokens: readonly Token[], literals: readonly Lifted[]): string {
  let [shape, from] = ["", 0];
  for (const { first, last, type } of literals) {
    const piece = text.slice(from, tokens[first].start);
    shape += `${piece.length}:${piece}${typeText(type)};`;
    from = tokens[last].end;
  }
  return `${shape}.${text.slice(from)}`;
}

export function withPlaceholders(tokens: readonly Token[], literals: readonly Lifted[]): Token[] {
  const replaced = [...tokens];
  for (const [index, { first, last }] of [...literals.entries()].reverse()) {
    const [{ start }, { end }] = [tokens[first], tokens[last]];
    replaced.splice(first, last - first + 1, { kind: "placeholder", text: `$${index + 1}`, key: "", start, end });
  }
  return replaced;
}
