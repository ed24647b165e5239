import { arrayOf } from "../../types/sql-type.ts";
import { type Value, ValueError } from "../../types/value.ts";
import { tableFunction } from "../declare.ts";
import { param, T } from "../pattern.ts";

/** Each dimension doubles the rows. */
const MAX_DIMENSIONS = 16;

function combinations(dimensions: Value[]): Value[] {
  if (dimensions.length > MAX_DIMENSIONS) throw new ValueError(`CUBE_EXPLODE takes at most ${MAX_DIMENSIONS} elements`);
  return dimensions.reduce<Value[][]>(
    (starts, value) =>
      starts.flatMap((start) => (value === null ? [null] : [null, value]).map((last) => [...start, last])),
    [[]],
  );
}

export const cubeExplode = tableFunction({
  name: "CUBE_EXPLODE",
  category: "TABLE",
  summary: `Gives one row for each way to replace some elements of an array with NULL. It takes up to ${MAX_DIMENSIONS} elements.`,
  overloads: [{ parameters: [param("dimensions", arrayOf(T))], returns: arrayOf(T), bind: () => combinations }],
  examples: [
    {
      sql: "CUBE_EXPLODE(ARRAY['eu', 'web'])",
      result: [
        [null, null],
        [null, "web"],
        ["eu", null],
        ["eu", "web"],
      ],
    },
  ],
});
