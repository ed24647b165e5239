import { arrayOf, BOOLEAN, type MapType, mapOf, STRING, structOf } from "../../types/sql-type.ts";
import { compareValues } from "../../types/value.ts";
import { boundOverload, overload, scalarFunction } from "../declare.ts";
import { ANY, K, nullable, param, V } from "../pattern.ts";

const MAP = param("map", mapOf(K, V));

export const asMap = scalarFunction({
  name: "AS_MAP",
  category: "MAP",
  summary: "Pairs keys with values by position, as far as the shorter array goes. The last of equal keys wins.",
  overloads: [
    overload(
      [param("keys", arrayOf(STRING)), param("values", arrayOf(V))],
      mapOf(STRING, V),
      (keys, values) => new Map(keys.slice(0, values.length).map((key, at) => [key, values[at]])),
    ),
  ],
  examples: [{ sql: "AS_MAP(ARRAY['a', 'b', 'c'], ARRAY[1, 2])", result: { a: 1, b: 2 } }],
});

export const entries = scalarFunction({
  name: "ENTRIES",
  category: "MAP",
  summary: "Gives a map's entries as structs with the fields K and V, in order of key if `sorted` is true.",
  overloads: [
    boundOverload(
      [MAP, param("sorted", BOOLEAN)],
      arrayOf(ANY),
      () => (map, sorted) => (sorted ? [...map].sort((left, right) => compareValues(left[0], right[0])) : [...map]),
      (call) => {
        const { key, value } = call.types[0] as MapType;
        return arrayOf(
          structOf([
            { name: "K", type: key },
            { name: "V", type: value },
          ]),
        );
      },
    ),
  ],
  examples: [
    {
      sql: "ENTRIES(MAP('b' := 2, 'a' := 1), true)",
      result: [
        { K: "a", V: 1 },
        { K: "b", V: 2 },
      ],
    },
  ],
});

export const mapKeys = scalarFunction({
  name: "MAP_KEYS",
  category: "MAP",
  summary: "Gives a map's keys.",
  overloads: [overload([MAP], arrayOf(K), (map) => [...map.keys()])],
  examples: [{ sql: "MAP_KEYS(MAP('a' := 1, 'b' := 2))", result: ["a", "b"] }],
});

export const mapValues = scalarFunction({
  name: "MAP_VALUES",
  category: "MAP",
  summary: "Gives a map's values, in the order of MAP_KEYS.",
  overloads: [overload([MAP], arrayOf(V), (map) => [...map.values()])],
  examples: [{ sql: "MAP_VALUES(MAP('a' := 1, 'b' := 2))", result: [1, 2] }],
});

export const mapUnion = scalarFunction({
  name: "MAP_UNION",
  category: "MAP",
  summary: "Gives the entries of both maps; the second wins where they share a key. If one is NULL, gives the other.",
  overloads: [
    overload([nullable("first", mapOf(K, V)), nullable("second", mapOf(K, V))], mapOf(K, V), (first, second) =>
      first && second ? new Map([...first, ...second]) : (first ?? second),
    ),
  ],
  examples: [{ sql: "MAP_UNION(MAP('a' := 1, 'b' := 2), MAP('b' := 3))", result: { a: 1, b: 3 } }],
});
