import { type Code, generateFunction } from "../../codegen/code.ts";
import type { Fold } from "../../functions/declare.ts";
import { firstEqualColumns } from "../../plan/arguments.ts";
import { type Expr, fingerprint, withColumnsAt } from "../../plan/expr.ts";
import type { NodeOfKind } from "../../plan/nodes.ts";
import type { GroupStore } from "../../state/group-store.ts";
import { asStored, type KeyId } from "../../state/value-codec.ts";
import { containsType, type SqlType } from "../../types/sql-type.ts";
import type { Row, Value } from "../../types/value.ts";
import { type BoundAggregate, bindAggregate } from "../expressions/bind-call.ts";
import { evaluate } from "../stream-steps.ts";
import type { Wiring } from "../wiring.ts";
import { DistinctValues, RefoldedRows } from "./call-states.ts";
import { SeenValues } from "./seen-values.ts";

/** A group's state: its latest time, its number of rows, a tag for sessions and panes, then one slot per call. */
export type GroupState = [time: number, rows: number, tag: number, ...slots: Value[]];

export const [TIME, ROWS, TAG, FIRST_SLOT] = [0, 1, 2, 3] as const;

/** Adds or removes one row. `id` and `segment` say where the group's members are in the calls' own stores. */
type Update = (state: GroupState, row: Row, id: KeyId, segment: number) => void;

type Method = "add" | "remove";

/** One call in the layout that the plan gives it. The generated code has `state`, `id` and `segment` in scope. */
type Call = Readonly<{
  /** By argument: whether a NULL there skips the row. */
  required: readonly boolean[];
  fold?: Fold;
  distinct?: DistinctValues;
  /** The statement that adds or removes a row with these arguments. */
  update(code: Code, method: Method, args: readonly string[]): string;
  /** The expression of its result. */
  result(code: Code): string;
}>;

const has = (type: SqlType, kind: SqlType["kind"]): boolean => containsType(type, (nested) => nested.kind === kind);

function copyOf(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  return value instanceof Map ? new Map(Array.from(value, ([key, item]) => [key, copyOf(item)])) : Buffer.from(value);
}

function foldCall(fold: Fold, slot: string, { required }: BoundAggregate): Call {
  return {
    required,
    fold,
    update: (code, method, args) =>
      `${slot} = ${code.constant(fold, "fold")}.${method}(${[slot, ...args].join(", ")});`,
    result: (code) => `${code.constant(fold, "fold")}.result(${slot})`,
  };
}

function distinctCall(distinct: DistinctValues, { required }: BoundAggregate): Call {
  return {
    required: required.map(() => true),
    distinct,
    update: (code, method, [value]) =>
      `${code.constant(distinct, "distinct")}.count(${value}, ${method === "add" ? 1 : -1}, id, segment);`,
    result: (code) => `${code.constant(distinct, "distinct")}.result(id, segment)`,
  };
}

function refoldedCall(rows: RefoldedRows, fold: Fold, slot: string, { required }: BoundAggregate): Call {
  return {
    required,
    update: (code, method, args) => `${slot} = ${code.constant(rows, "rows")}.${method}Row(${slot}, [${args}], id);`,
    result: (code) =>
      `${code.constant(fold, "fold")}.result((${slot} = ${code.constant(rows, "rows")}.refolded(${slot}, id))[0])`,
  };
}

function callOf(node: NodeOfKind<"aggregate">, index: number, bound: BoundAggregate, wiring: Wiring): Call {
  const { state } = wiring.context;
  const layout = wiring.layoutOf(node).accumulators?.[index] ?? "fold";
  const [slot, store] = [`state[${FIRST_SLOT + index}]`, wiring.store(node, "calls", index)];
  const hasMap = bound.args.some(({ type }) => has(type, "MAP"));
  const { ofDistinct, distinctFold } = bound.body;
  const fold = layout === "appendOnlyFold" ? bound.body.appendOnlyFold : bound.body.fold;
  if (layout === "distinct" && ofDistinct)
    return distinctCall(new DistinctValues(state, store, hasMap, ofDistinct, node.input.isTable), bound);
  if (layout === "rows" && fold) return refoldedCall(new RefoldedRows(state, store, hasMap, fold), fold, slot, bound);
  if (layout === "distinctFold" && distinctFold) return foldCall(distinctFold, slot, bound);
  if (!layout.startsWith("distinct") && fold && (fold.remove || !node.input.isTable))
    return foldCall(fold, slot, bound);
  throw new Error(`The query's state for ${node.calls[index].call.name} has a form that the function no longer has`);
}

/** Each of the calls that share their seen values takes a bit of a small integer. */
const MAX_SHARERS = 30;

/** The indexes of the calls that fold distinct values, by argument. A call that is added later only joins the end of a list. */
function sharersOf(node: NodeOfKind<"aggregate">, wiring: Wiring): number[][] {
  const firsts = firstEqualColumns(node);
  const printOf = (index: number): string =>
    fingerprint(withColumnsAt(node.calls[index].call.args[0], (column) => firsts[column]));
  const lists: number[][] = [];
  for (const [index, layout] of (wiring.layoutOf(node).accumulators ?? []).entries()) {
    if (layout !== "distinctFold") continue;
    const list = lists.find((calls) => calls.length < MAX_SHARERS && printOf(calls[0]) === printOf(index));
    if (list) list.push(index);
    else lists.push([index]);
  }
  return lists;
}

/** The aggregate calls of one node, compiled. */
export class Accumulator {
  readonly initial: (time: number) => GroupState;
  readonly add: Update;
  readonly remove: Update;
  /** The output row; `start` and `end` count only if the node is windowed. */
  readonly row: (key: Row, state: GroupState, id: KeyId, segment: number, start: number, end: number) => Row;
  readonly distinct: readonly DistinctValues[];
  /** Those and the other stores of distinct values, which go when their group does. */
  readonly valueStores: readonly GroupStore<Value, Value>[];
  private readonly folds: readonly (Fold | undefined)[];

  constructor(node: NodeOfKind<"aggregate">, wiring: Wiring) {
    const { onError, state } = wiring.context;
    const bound = node.calls.map(({ call }) => bindAggregate(call, wiring.context));
    const calls = bound.map((call, index) => callOf(node, index, call, wiring));
    this.folds = calls.map(({ fold }) => fold);
    this.distinct = calls.flatMap(({ distinct }) => distinct ?? []);
    const sharers = sharersOf(node, wiring);
    const seen = sharers.map(
      ([first]) => new SeenValues(state, wiring.store(node, "calls", first), has(bound[first].args[0].type, "MAP")),
    );
    this.valueStores = [...this.distinct, ...seen];

    // V8 learns from an array literal what its arrays come to hold, and that they live long.
    this.initial = generateFunction(["time"], (code) => {
      const slots = this.folds.map((fold) => (fold ? `${code.constant(fold, "fold")}.initial() ?? null` : "null"));
      code.line(`return [${["time", "0", "0", ...slots].join(", ")}];`);
    });

    const inputRow = firstEqualColumns(node).map((index) => `row[${index}]`);
    const argument = (code: Code, expr: Expr): string => {
      const value = evaluate(code, expr, inputRow, wiring);
      return code.local("argument", has(expr.type, "STRING") ? `${code.helper(asStored)}(${value})` : value);
    };
    const guarded = (code: Code, statement: string): void =>
      code.line(`try { ${statement} } catch (error) { ${code.helper(onError)}(error); }`);
    const update = (method: Method): Update =>
      wiring.generate(["state", "row", "id", "segment"], (code) => {
        code.line(`state[${ROWS}]${method === "add" ? "++" : "--"};`);
        const passes = (index: number): string => {
          const { filter } = node.calls[index];
          return filter ? `${evaluate(code, filter, inputRow, wiring)} === true` : "true";
        };
        for (const [index, call] of calls.entries()) {
          if (sharers.flat().includes(index)) continue;
          const args = bound[index].args.map((expr) => argument(code, expr));
          const conditions = args.filter((_, position) => call.required[position]).map((value) => `${value} !== null`);
          conditions.push(passes(index));
          code.block(`if (${conditions.join(" && ")})`, () => guarded(code, call.update(code, method, args)));
        }
        for (const [position, indexes] of sharers.entries()) {
          const value = argument(code, bound[indexes[0]].args[0]);
          const bits = code.local(
            "bits",
            indexes.map((index, bit) => `(${passes(index)} ? ${2 ** bit} : 0)`).join(" | "),
          );
          code.block(`if (${value} !== null && ${bits} !== 0)`, () => {
            code.line(`${bits} = ${code.constant(seen[position], "seen")}.see(${value}, ${bits}, id, segment);`);
            for (const [bit, index] of indexes.entries())
              code.block(`if (${bits} & ${2 ** bit})`, () => guarded(code, calls[index].update(code, method, [value])));
          });
        }
      });
    this.add = update("add");
    this.remove = node.input.isTable ? update("remove") : () => {};

    this.row = wiring.generate(["key", "state", "id", "segment", "start", "end"], (code) => {
      const results = calls.map((call) => {
        const result = code.local("result", "null");
        guarded(code, `${result} = ${call.result(code)};`);
        return result;
      });
      const keys = node.keyTypes.map((_, index) => `key[${index}]`);
      code.line(`return [${[...keys, ...results, ...(node.window ? ["start", "end"] : [])].join(", ")}];`);
    });
  }

  /** Gives a stored state the slots of calls that CREATE OR REPLACE has added since. */
  widen(state: GroupState): GroupState {
    while (state.length < FIRST_SLOT + this.folds.length)
      state.push(this.folds[state.length - FIRST_SLOT]?.initial() ?? null);
    return state;
  }

  /** As `merge`, but gives a new state and leaves both as they are. */
  merged(earlier: GroupState, later: GroupState): GroupState {
    const state = copyOf(this.widen(earlier)) as GroupState;
    this.merge(state, copyOf(this.widen(later)) as GroupState);
    return state;
  }

  /** Folds `later` into `earlier`. */
  merge(earlier: GroupState, later: GroupState): void {
    earlier[TIME] = Math.max(earlier[TIME], later[TIME]);
    earlier[ROWS] += later[ROWS];
    for (let index = 0; index < this.folds.length; index++) {
      const fold = this.folds[index];
      if (fold) earlier[FIRST_SLOT + index] = fold.merge(earlier[FIRST_SLOT + index], later[FIRST_SLOT + index]);
    }
  }
}
