import type { PlanNode } from "../../planner/plan.ts";
import type { Row } from "../../types/value.ts";
import { asValues, type Needs, needsAll, usesFor, type Wiring } from "../change.ts";
import { rowPredicate } from "../table-steps.ts";

export type JoinNode = Extract<PlanNode, { left: PlanNode }>;

export type Side = 0 | 1;

/** What all joins share: which columns each side must bring, and how two rows become one. */
export class Joiner {
  /** By side: whether its rows give a result even with no match. */
  readonly isOuter: readonly [boolean, boolean];
  /** By side, for a side whose rows are kept. */
  readonly needs: readonly [Needs, Needs];
  /** For a left side whose rows are only passed on. */
  readonly passingNeeds: Needs;
  private readonly combine: (left: Row | null, right: Row | null, key: Row) => Row;
  private readonly passes: ((row: Row) => boolean) | undefined;

  constructor(node: JoinNode, needs: Needs, wiring: Wiring) {
    const { left, right, type, condition } = node;
    const uses = usesFor(needs.row, condition ? [condition] : []);
    const [rightAt, keyAt] = [left.columns.length, left.columns.length + right.columns.length];
    const { isLookup } = needs;
    this.isOuter = [type === "LEFT" || type === "FULL", type === "RIGHT" || type === "FULL"];
    this.passingNeeds = { ...needsAll(left), row: uses.slice(0, rightAt), isLookup };
    this.needs = [
      { ...this.passingNeeds, row: asValues(this.passingNeeds.row) },
      { ...needsAll(right), row: asValues(uses.slice(rightAt, keyAt)), isLookup },
    ];
    this.passes = condition && rowPredicate(condition, uses.length, wiring);
    this.combine = wiring.generate(["left", "right", "key"], (code) => {
      const cells = uses.map((use, index) => {
        if (use === "skip") return "null";
        if (index >= keyAt) return `key[${index - keyAt}]`;
        return index < rightAt ? `left && left[${index}]` : `right && right[${index - rightAt}]`;
      });
      code.line(`return [${cells.join(", ")}];`);
    });
  }

  /** The joined row, if the two meet the join's further condition. */
  match(left: Row, right: Row, key: Row): Row | null {
    const row = this.combine(left, right, key);
    return this.passes === undefined || this.passes(row) ? row : null;
  }

  /** One side's row, with NULL for the other's. */
  alone(side: Side, row: Row, key: Row): Row {
    return side === 0 ? this.combine(row, null, key) : this.combine(null, row, key);
  }

  /** The one result of a key that has at most one row on each side. */
  result(left: Row | null, right: Row | null, key: Row): Row | null {
    const matched = left && right && this.match(left, right, key);
    if (matched) return matched;
    if (left && this.isOuter[0]) return this.alone(0, left, key);
    return right && this.isOuter[1] ? this.alone(1, right, key) : null;
  }
}
