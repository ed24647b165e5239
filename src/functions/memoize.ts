import { ValueError } from "../types/value.ts";

/**
 * Remembers up to `capacity` results, and the last one without a lookup: most arguments are the same on every row.
 * A `ValueError` is remembered too, so that a bad pattern is not compiled again for each row.
 */
export function memoize<Key extends string | number, Result extends NonNullable<unknown>>(
  compute: (key: Key) => Result,
  capacity = 64,
): (key: Key) => Result {
  const results = new Map<Key, Result | ValueError>();
  let lastKey: Key | undefined;
  let lastResult: Result;
  return (key) => {
    if (key === lastKey) return lastResult;
    let result = results.get(key);
    if (result === undefined) {
      try {
        result = compute(key);
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        result = error;
      }
      if (results.size >= capacity) results.clear();
      results.set(key, result);
    }
    if (result instanceof ValueError) throw result;
    lastKey = key;
    lastResult = result;
    return result;
  };
}
