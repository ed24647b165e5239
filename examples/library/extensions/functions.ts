import { aggregateFunction, DOUBLE, type Fold, overload, param, STRING, scalarFunction, tableFunction } from "freshet";

const wordsOf = (text: string): string[] => text.split(/\s+/).filter(Boolean);

export const initials = scalarFunction({
  name: "INITIALS",
  category: "STRING",
  summary: "The first letter of each word.",
  overloads: [
    overload([param("text", STRING)], STRING, (text) =>
      wordsOf(text)
        .map(([first]) => first)
        .join(""),
    ),
  ],
  examples: [{ sql: "INITIALS('fan is stuck')", result: "fis" }],
});

export const words = tableFunction({
  name: "WORDS",
  category: "TABLE",
  summary: "One row for each word.",
  overloads: [{ parameters: [param("text", STRING)], returns: STRING, bind: () => wordsOf }],
  examples: [{ sql: "WORDS('too hot')", result: ["too", "hot"] }],
});

const extremes: Fold<[least: number, most: number], [number]> = {
  initial: () => [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY],
  add: ([least, most], value) => [Math.min(least, value), Math.max(most, value)],
  merge: (earlier, later) => [Math.min(earlier[0], later[0]), Math.max(earlier[1], later[1])],
  result: ([least, most]) => (least <= most ? most - least : null),
};

export const spread = aggregateFunction({
  name: "SPREAD",
  category: "AGGREGATE",
  summary: "The difference between the greatest and the least value.",
  overloads: [{ parameters: [param("value", DOUBLE)], returns: DOUBLE, bind: () => ({ fold: extremes }) }],
  examples: [{ sql: "SPREAD(x)", over: ["2e0", "5e0"], result: 3 }],
});
