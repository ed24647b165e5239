import { seededRandom } from "../../support/random.ts";
import { comparison, either } from "./dialects.ts";

export type Type = "BIGINT" | "STRING";
export type Column = Readonly<{ sql: string; type: Type }>;

export const NUMBERS = [-1, 0, 1, 2, 3, 4, 5];
export const WORDS = ["", "a", "b", "ab", "B", "é"];

/** Random expressions over given columns, which must include both types. */
export class Expressions {
  readonly below: (bound: number) => number;

  constructor(seed: number) {
    this.below = seededRandom(Math.imul(seed, 0x9e3779b1));
  }

  chance(percent: number) {
    return this.below(100) < percent;
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.below(items.length)];
  }

  oneOf<Result>(...makers: (() => Result)[]) {
    return this.pick(makers)();
  }

  several<Item>(least: number, most: number, make: () => Item) {
    return Array.from({ length: least + this.below(most - least + 1) }, make);
  }

  type() {
    return this.pick<Type>(["BIGINT", "BIGINT", "STRING"]);
  }

  literal(type: Type) {
    return type === "STRING" ? `'${this.pick(WORDS)}'` : String(this.pick(NUMBERS));
  }

  column(columns: readonly Column[], type: Type) {
    return this.pick(columns.filter((column) => column.type === type)).sql;
  }

  value(columns: readonly Column[], type: Type, depth = 2): string {
    if (depth === 0 || this.chance(55)) return this.column(columns, type);
    const of = (wanted = type) => this.value(columns, wanted, depth - 1);
    const operand = () => (this.chance(50) ? of() : this.literal(type));
    const ofType =
      type === "STRING"
        ? [
            // In ksqlDB, `||` is CONCAT, which skips NULL, and `+` is the standard `||`.
            () => `${either("", "CONCAT")}(${of()} ${either("||", ",")} ${operand()})`,
            () => `(${of()} ${either("+", "||")} ${operand()})`,
            () => `CAST(${of("BIGINT")} AS VARCHAR)`,
            () => `SUBSTRING(${of()}, 1, 1)`,
          ]
        : [
            () => `(${of()} ${this.pick(["+", "-", "*"])} ${operand()})`,
            () => `(${of()} ${this.pick(["/", "%"])} NULLIF(${of()}, 0))`,
            () => `ABS(${of()})`,
            () => `CAST(LENGTH(${of("STRING")}) AS BIGINT)`,
          ];
    return this.oneOf(
      ...ofType,
      () => `${this.pick(["COALESCE", "IFNULL", "NULLIF"])}(${of()}, ${operand()})`,
      () => `CASE WHEN ${this.condition(columns, depth - 1)} THEN ${of()} ELSE ${operand()} END`,
      () => `CASE ${of()} WHEN ${operand()} THEN ${of()} END`,
    );
  }

  condition(columns: readonly Column[], depth = 2): string {
    const inner = () => this.condition(columns, depth - 1);
    if (depth > 0 && this.chance(35))
      return this.chance(25) ? `(NOT ${inner()})` : `(${inner()} ${this.pick(["AND", "OR", "OR"])} ${inner()})`;
    const type = this.type();
    const of = (wanted = type) => this.value(columns, wanted, Math.min(depth, 1));
    const operand = () => (this.chance(40) ? of() : this.literal(type));
    const compared = () => comparison(`${of()} ${this.pick(["=", "<>", "<>", "<", "<=", ">", ">="])} ${operand()}`);
    return this.oneOf(
      compared,
      compared,
      compared,
      () => `(${of()} IS ${this.pick(["", "NOT ", "NOT "])}NULL)`,
      () => `(${of()} IS ${this.pick(["", "NOT "])}DISTINCT FROM ${operand()})`,
      () => comparison(`${of()} BETWEEN ${operand()} AND ${operand()}`),
      () => comparison(`${of()} IN (${this.several(1, 4, operand).join(", ")})`),
      () => `(${of("STRING")} LIKE '${this.pick(["a%", "%b", "_", "%"])}')`,
    );
  }

  /** `isKsqlSum`: ksqlDB could run this aggregate, and there the SUM of no values is 0. */
  aggregate(columns: readonly Column[], type: Type, isKsqlSum: boolean) {
    const filter = this.chance(25) ? ` FILTER (WHERE ${this.condition(columns, 1)})` : "";
    const of = (wanted = type) => this.value(columns, wanted, 1);
    const extreme = () => `${this.pick(["MIN", "MAX"])}(${of()})${filter}`;
    if (type === "STRING") return extreme();
    const orZero = (call: string) =>
      isKsqlSum && !filter ? `${either("", "COALESCE(")}${call}${either("", ", 0)")}` : call + filter;
    return this.oneOf(
      extreme,
      () => `COUNT(${this.chance(50) ? "*" : of(this.type())})${filter}`,
      () => `COUNT(DISTINCT ${of(this.type())})${filter}`,
      () => orZero(`SUM(${of()})`),
      () => `CAST(AVG(${of()})${filter} * 8 AS BIGINT)`,
    );
  }
}
