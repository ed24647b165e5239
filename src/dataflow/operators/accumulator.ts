import type { AggregateBody, Fold } from "../../functions/declare.ts";
import type { NodeOfKind } from "../../planner/plan.ts";
import { GroupStore } from "../../state/group-store.ts";
import { type KeyId, keyId } from "../../state/value-codec.ts";
import { containsType } from "../../types/sql-type.ts";
import type { Row, Value } from "../../types/value.ts";
import { storeOf, type Wiring } from "../change.ts";
import { bindAggregate } from "../expressions/bind-call.ts";
import { evaluate } from "../stream-steps.ts";

/** A group's state: its latest time, its number of rows, a tag for sessions, then one slot per call. */
export type GroupState = [time: number, rows: number, tag: number, ...slots: Value[]];

export const [TIME, ROWS, TAG, FIRST_SLOT] = [0, 1, 2, 3] as const;

/** Stores below this number belong to the operator. */
const FIRST_DISTINCT_STORE = 4;

/** Adds or removes one row. `id` and `segment` say where the group's distinct values are. */
type Update = (state: GroupState, row: Row, id: KeyId, segment: number) => void;

/** The distinct values of one call, per group, each with the number of rows that have it. */
class DistinctValues extends GroupStore<Value, number> {
  count(value: Value, rows: number, id: KeyId, segment: number): void {
    const member = this.group(id, segment)?.get(value);
    if (member === undefined) {
      if (rows > 0) this.put(id, value, rows, segment);
    } else if (member.value + rows > 0) this.update(member, member.value + rows);
    else this.delete(member);
  }

  result(ofDistinct: NonNullable<AggregateBody["ofDistinct"]>, id: KeyId, segment: number): Value {
    const group = this.group(id, segment);
    return ofDistinct({
      size: group?.size ?? 0,
      least: () => group?.first()?.key ?? null,
      greatest: () => group?.last()?.key ?? null,
    });
  }
}

/** The aggregate calls of one node, compiled. */
export class Accumulator {
  readonly add: Update;
  readonly remove: Update;
  /** The output row; `start` and `end` count only if the node is windowed. */
  readonly row: (key: Row, state: GroupState, id: KeyId, segment: number, start: number, end: number) => Row;
  private readonly folds: (Fold | undefined)[];
  private readonly distinct: (DistinctValues | undefined)[];

  constructor(node: NodeOfKind<"aggregate">, wiring: Wiring) {
    const { context } = wiring;
    const calls = node.calls.map(({ call, filter }) => ({ ...bindAggregate(call, context), filter }));
    this.folds = calls.map(({ body: { fold, appendOnlyFold } }) => {
      if (node.input.isTable) return fold?.remove ? fold : undefined;
      return appendOnlyFold ?? fold;
    });
    this.distinct = this.folds.map((fold, index) =>
      fold ? undefined : new DistinctValues(context.state, storeOf(node, FIRST_DISTINCT_STORE + index)),
    );
    const inputRow = node.input.columns.map((_, index) => `row[${index}]`);

    const update = (method: "add" | "remove"): Update =>
      wiring.generate(["state", "row", "id", "segment"], (code) => {
        code.line(`state[${ROWS}]${method === "add" ? "++" : "--"};`);
        for (const [index, { args, required, filter }] of calls.entries()) {
          const values = args.map((argument) => code.local("argument", evaluate(code, argument, inputRow, wiring)));
          const [fold, slot] = [this.folds[index], `state[${FIRST_SLOT + index}]`];
          const conditions = values
            .filter((_, position) => required[position] || !fold)
            .map((value) => `${value} !== null`);
          if (filter) conditions.push(`${evaluate(code, filter, inputRow, wiring)} === true`);
          code.block(`if (${conditions.join(" && ") || "true"}) try`, () => {
            if (fold)
              return code.line(`${slot} = ${code.constant(fold, "fold")}.${method}(${[slot, ...values].join(", ")});`);
            const hasOrder = !containsType(args[0].type, ({ kind }) => kind === "MAP");
            const value = hasOrder ? values[0] : `${code.helper(keyId)}([${values[0]}])`;
            code.line(
              `${code.constant(this.distinct[index], "distinct")}.count(${value}, ${method === "add" ? 1 : -1}, id, segment);`,
            );
          });
          code.line(`catch (error) { ${code.helper(context.onError)}(error); }`);
        }
      });
    this.add = update("add");
    this.remove = node.input.isTable ? update("remove") : () => {};

    this.row = wiring.generate(["key", "state", "id", "segment", "start", "end"], (code) => {
      const results = calls.map(({ body }, index) => {
        const result = code.local("result", "null");
        const computed = this.folds[index]
          ? `${code.constant(this.folds[index], "fold")}.result(state[${FIRST_SLOT + index}])`
          : `${code.constant(this.distinct[index], "distinct")}.result(${code.constant(body.ofDistinct, "ofDistinct")}, id, segment)`;
        code.line(`try { ${result} = ${computed}; } catch (error) { ${code.helper(context.onError)}(error); }`);
        return result;
      });
      const keys = node.keyTypes.map((_, index) => `key[${index}]`);
      code.line(`return [${[...keys, ...results, ...(node.window ? ["start", "end"] : [])].join(", ")}];`);
    });
  }

  get keepsDistinctValues(): boolean {
    return this.distinct.some((values) => values !== undefined);
  }

  initial(time: number): GroupState {
    const state = new Array(FIRST_SLOT + this.folds.length) as GroupState;
    state[TIME] = time;
    state[ROWS] = state[TAG] = 0;
    for (let index = 0; index < this.folds.length; index++)
      state[FIRST_SLOT + index] = this.folds[index]?.initial() ?? null;
    return state;
  }

  /** Gives a stored state the slots of calls that CREATE OR REPLACE has added since. */
  widen(state: GroupState): GroupState {
    while (state.length < FIRST_SLOT + this.folds.length)
      state.push(this.folds[state.length - FIRST_SLOT]?.initial() ?? null);
    return state;
  }

  /** Folds `later` into `earlier`. */
  merge(earlier: GroupState, later: GroupState): void {
    earlier[TIME] = Math.max(earlier[TIME], later[TIME]);
    earlier[ROWS] += later[ROWS];
    for (const [index, fold] of this.folds.entries()) {
      if (fold) earlier[FIRST_SLOT + index] = fold.merge(earlier[FIRST_SLOT + index], later[FIRST_SLOT + index]);
    }
  }

  /** Takes a session's distinct values away, and gives them to another session if one is named. */
  moveDistinct(from: KeyId, to?: KeyId): void {
    for (const values of this.distinct) {
      for (const member of values?.group(from)?.all() ?? []) {
        if (to !== undefined) values?.count(member.key, member.value, to, 0);
        values?.delete(member);
      }
    }
  }

  dropDistinct(segment: number): void {
    for (const values of this.distinct) values?.dropSegment(segment);
  }
}
