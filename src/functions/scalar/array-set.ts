/** Functions that treat arrays as sets. NULL is an element like any other, and the first order is kept. */
import { arrayOf } from "../../types/sql-type.ts";
import type { Value } from "../../types/value.ts";
import { identityText } from "../aggregate/identity.ts";
import { overload, scalarFunction } from "../declare.ts";
import { param, T } from "../pattern.ts";

const PAIR = [param("first", arrayOf(T)), param("second", arrayOf(T))] as const;

/** What a `Set` can hold in place of the value. */
const identity = (value: Value): Value => (typeof value === "object" && value !== null ? identityText(value) : value);

function distinctExcept(items: Value[], excluded: Value[] = []): Value[] {
  const seen = new Set(excluded.map(identity));
  return items.filter((item) => seen.size < seen.add(identity(item)).size);
}

export const arrayDistinct = scalarFunction({
  name: "ARRAY_DISTINCT",
  category: "ARRAY",
  summary: "Keeps the first of equal elements.",
  overloads: [overload([param("array", arrayOf(T))], arrayOf(T), distinctExcept)],
  examples: [
    { sql: "ARRAY_DISTINCT(ARRAY[7, NULL, 7, 4, NULL])", result: [7, null, 4] },
    { sql: "ARRAY_DISTINCT(ARRAY[MAP('a' := 1, 'b' := 2), MAP('b' := 2, 'a' := 1)])", result: [{ a: 1, b: 2 }] },
  ],
});

export const arrayExcept = scalarFunction({
  name: "ARRAY_EXCEPT",
  category: "ARRAY",
  summary: "Gives the distinct elements of the first array that are not in the second.",
  overloads: [overload(PAIR, arrayOf(T), distinctExcept)],
  examples: [{ sql: "ARRAY_EXCEPT(ARRAY[7, 4, 7, 9], ARRAY[4])", result: [7, 9] }],
});

export const arrayIntersect = scalarFunction({
  name: "ARRAY_INTERSECT",
  category: "ARRAY",
  summary: "Gives the distinct elements of the first array that are also in the second.",
  overloads: [
    overload(PAIR, arrayOf(T), (first, second) => {
      const wanted = new Set(second.map(identity));
      return first.filter((item) => wanted.delete(identity(item)));
    }),
  ],
  examples: [{ sql: "ARRAY_INTERSECT(ARRAY[7, 4, 7, 9], ARRAY[9, 7])", result: [7, 9] }],
});

export const arrayUnion = scalarFunction({
  name: "ARRAY_UNION",
  category: "ARRAY",
  summary: "Gives the distinct elements of both arrays.",
  overloads: [overload(PAIR, arrayOf(T), (first, second) => distinctExcept([...first, ...second]))],
  examples: [{ sql: "ARRAY_UNION(ARRAY[7, 7], ARRAY[4, 7])", result: [7, 4] }],
});
