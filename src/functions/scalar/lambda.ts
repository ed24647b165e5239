import { arrayOf, BOOLEAN, mapOf } from "../../types/sql-type.ts";
import { type Value, ValueError } from "../../types/value.ts";
import { overload, scalarFunction } from "../declare.ts";
import { K, lambdaOf, nullable, param, T, U, V } from "../pattern.ts";

const ARRAY = param("array", arrayOf(T));
const MAP = param("map", mapOf(K, V));

export const transform = scalarFunction({
  name: "TRANSFORM",
  category: "LAMBDA",
  summary:
    "Applies a lambda to each element of an array. A map takes two: one gives the new key, which must be unique, " +
    "and one the new value.",
  overloads: [
    overload([ARRAY, param("element", lambdaOf([T], U))], arrayOf(U), (array, element) =>
      array.map((item) => element(item)),
    ),
    overload(
      [MAP, param("key", lambdaOf([K, V], T)), param("value", lambdaOf([K, V], U))],
      mapOf(T, U),
      (map, newKey, newValue) => {
        const transformed = new Map<Value, Value>();
        for (const [key, value] of map) transformed.set(newKey(key, value), newValue(key, value));
        if (transformed.size < map.size) throw new ValueError("two entries were given the same key");
        return transformed;
      },
    ),
  ],
  examples: [
    { sql: "TRANSFORM(ARRAY['po', 'nile'], name => LEN(name))", result: [2, 4] },
    { sql: "TRANSFORM(MAP('a' := 1), (k, v) => UCASE(k), (k, v) => v * 10)", result: { A: 10 } },
  ],
});

export const filter = scalarFunction({
  name: "FILTER",
  category: "LAMBDA",
  summary: "Keeps the elements of an array, or the entries of a map, for which a lambda is true.",
  overloads: [
    overload([ARRAY, param("keep", lambdaOf([T], BOOLEAN))], arrayOf(T), (array, keep) =>
      array.filter((item) => keep(item)),
    ),
    overload([MAP, param("keep", lambdaOf([K, V], BOOLEAN))], mapOf(K, V), (map, keep) => {
      const kept = new Map<Value, Value>();
      for (const [key, value] of map) if (keep(key, value)) kept.set(key, value);
      return kept;
    }),
  ],
  examples: [
    { sql: "FILTER(ARRAY[4, NULL, 1, 9], n => n > 2)", result: [4, 9] },
    { sql: "FILTER(MAP('a' := 1, 'b' := 2), (k, v) => v = 2)", result: { b: 2 } },
  ],
});

export const reduce = scalarFunction({
  name: "REDUCE",
  category: "LAMBDA",
  summary:
    "Folds an array or a map into one value, starting from `initial`. " +
    "A NULL collection gives `initial`, and a NULL `initial` gives NULL.",
  overloads: [
    overload(
      [nullable("array", arrayOf(T)), param("initial", U), param("step", lambdaOf([U, T], U))],
      U,
      (array, initial, step) => (array ?? []).reduce<Value>((state, item) => step(state, item), initial),
    ),
    overload(
      [nullable("map", mapOf(K, V)), param("initial", U), param("step", lambdaOf([U, K, V], U))],
      U,
      (map, initial, step) => {
        let state: Value = initial;
        for (const [key, value] of map ?? []) state = step(state, key, value);
        return state;
      },
    ),
  ],
  examples: [
    { sql: "REDUCE(ARRAY[2, 3, 4], 1, (product, n) => product * n)", result: 24 },
    { sql: "REDUCE(MAP('a' := 1, 'b' := 2), 0, (total, k, v) => total + v)", result: 3 },
  ],
});
