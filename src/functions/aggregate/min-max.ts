import { compareValues, type Value } from "../../types/value.ts";
import { type AggregateBody, aggregateFunction, type DistinctValues, type Overload } from "../declare.ts";
import { param, T } from "../pattern.ts";
import { orderedType } from "./arguments.ts";

// Each tries JavaScript's own order of two numbers first. NaN has none, and goes the general way.
function lesser(best: Value, value: Value): Value {
  if (typeof best === "number" && typeof value === "number" && best <= value) return best;
  return best === null || (value !== null && compareValues(value, best) < 0) ? value : best;
}

function greater(best: Value, value: Value): Value {
  if (typeof best === "number" && typeof value === "number" && best >= value) return best;
  return compareValues(value, best) > 0 ? value : best;
}

/** One value cannot say what is next in line once it is taken back, so over a table the distinct values are kept. */
function extremeOverload(
  pick: (best: Value, value: Value) => Value,
  end: (values: DistinctValues) => Value,
): Overload<AggregateBody> {
  return {
    parameters: [param("value", T)],
    returns: T,
    resultType: orderedType,
    bind: () => ({
      fold: { initial: () => null, add: pick, merge: pick, result: (best) => best },
      ofDistinct: (values) => (values.size === 0 ? null : end(values)),
    }),
  };
}

export const min = aggregateFunction({
  name: "MIN",
  category: "AGGREGATE",
  summary: "Gives the least value that is not NULL, or NULL if there is none.",
  overloads: [extremeOverload(lesser, (values) => values.least())],
  examples: [{ sql: "MIN(x)", over: ["6", "NULL", "2", "9"], result: 2 }],
});

export const max = aggregateFunction({
  name: "MAX",
  category: "AGGREGATE",
  summary: "Gives the greatest value that is not NULL, or NULL if there is none.",
  overloads: [extremeOverload(greater, (values) => values.greatest())],
  examples: [{ sql: "MAX(x)", over: ["'oder'", "'rhine'", "NULL", "'elbe'"], result: "rhine" }],
});
