/** A pipeline's callbacks as SQL functions, each of two structs: the value and the key. */
import type { CallSite, Fold, SqlFunction } from "../functions/declare.ts";
import { ANY, param } from "../functions/pattern.ts";
import type { SqlType, StructType } from "../types/sql-type.ts";
import type { Row } from "../types/value.ts";
import { guardFold } from "./guard-function.ts";
import { fromPlainRow, misfit, type PlainRow, toPlainRow } from "./plain-values.ts";
import { callbackName, type LoadedPipeline, type Step, type StepOf } from "./steps.ts";
import { labelled, synchronous } from "./user-call.ts";

type Arguments = (value: Row, key: Row) => PlainRow[];

function foldOf({ code, output }: StepOf<"aggregate">, plain: Arguments): Fold<Row, [Row, Row]> {
  const stateOf = (given: unknown): Row => fromPlainRow(synchronous(given), output);
  const update =
    (method: "add" | "remove") =>
    (state: Row, value: Row, key: Row): Row =>
      stateOf(code[method]?.(toPlainRow(state, output), ...plain(value, key)));
  return {
    initial: () => stateOf(code.initial()),
    add: update("add"),
    remove: code.remove && update("remove"),
    merge: (earlier, later) => stateOf(code.merge?.(toPlainRow(earlier, output), toPlainRow(later, output))),
    result: (state) => state,
  };
}

function bodyOf(step: StepOf<"filter" | "map" | "flatMap">, plain: Arguments): (value: Row, key: Row) => unknown {
  const call = (value: Row, key: Row): unknown => synchronous(step.code(...plain(value, key)));
  if (step.kind === "filter") return (value, key) => Boolean(call(value, key));
  const { output } = step;
  if (step.kind === "map") return (value, key) => fromPlainRow(call(value, key), output);
  return (value, key) => {
    const rows = call(value, key);
    if (!Array.isArray(rows)) throw misfit(rows, "an array");
    return Array.from(rows, (row) => fromPlainRow(row, output));
  };
}

export function stepLabel({ reference, steps }: LoadedPipeline, step: Step): string {
  return `${step.kind}, step ${steps.indexOf(step) + 1} of pipeline ${reference.name}`;
}

export function callbacksOf(pipeline: LoadedPipeline): [string, SqlFunction][] {
  return pipeline.steps.flatMap((step): [string, SqlFunction][] => {
    if (!("code" in step) || step.kind === "process") return [];
    const [name, label] = [callbackName(pipeline, step), stepLabel(pipeline, step)];
    const bind = ({ types }: CallSite, type: SqlType): unknown => {
      const [values, keys] = types as StructType[];
      const plain: Arguments = (value, key) => [toPlainRow(value, values.fields), toPlainRow(key, keys.fields)];
      return step.kind === "aggregate"
        ? { fold: guardFold(foldOf(step, plain) as Fold, label, type) }
        : labelled(label, bodyOf(step, plain));
    };
    const kind = step.kind === "aggregate" ? "AGGREGATE" : step.kind === "flatMap" ? "TABLE" : "SCALAR";
    const overloads = [{ parameters: [param("value", ANY), param("key", ANY)], returns: ANY, bind }];
    return [[name, { kind, name, category: "", summary: "", examples: [], overloads } as SqlFunction]];
  });
}
