import { BIGINT } from "../../types/sql-type.ts";
import { aggregateFunction, type Fold } from "../declare.ts";
import { ANY, param } from "../pattern.ts";

const tally: Fold<number> = {
  initial: () => 0,
  add: (rows) => rows + 1,
  remove: (rows) => rows - 1,
  merge: (earlier, later) => earlier + later,
  result: (rows) => rows,
};

export const count = aggregateFunction({
  name: "COUNT",
  category: "AGGREGATE",
  summary: "Counts the rows, or those in which the argument is not NULL.",
  overloads: [[], [param("value", ANY)]].map((parameters) => ({
    parameters,
    returns: BIGINT,
    bind: () => ({ fold: tally }),
  })),
  examples: [
    { sql: "COUNT(*)", over: ["1", "NULL", "1"], result: 3 },
    { sql: "COUNT(x)", over: ["1", "NULL", "1"], result: 2 },
  ],
});

export const countDistinct = aggregateFunction({
  name: "COUNT_DISTINCT",
  category: "AGGREGATE",
  summary: "Counts the different values that are not NULL, exactly. `COUNT(DISTINCT x)` is the same.",
  overloads: [
    {
      parameters: [param("value", ANY)],
      returns: BIGINT,
      bind: () => ({ ofDistinct: (values) => values.size, distinctFold: tally }),
    },
  ],
  examples: [{ sql: "COUNT_DISTINCT(x)", over: ["1", "2", "1"], result: 2 }],
});
