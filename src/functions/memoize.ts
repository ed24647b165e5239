/** Remembers up to `capacity` results, and the last one without a lookup: most arguments are the same on every row. */
export function memoize<Key extends string | number, Result extends NonNullable<unknown>>(
  compute: (key: Key) => Result,
  capacity = 64,
): (key: Key) => Result {
  const results = new Map<Key, Result>();
  let lastKey: Key | undefined;
  let lastResult: Result;
  return (key) => {
    if (key === lastKey) return lastResult;
    let result = results.get(key);
    if (result === undefined) {
      result = compute(key);
      if (results.size >= capacity) results.clear();
      results.set(key, result);
    }
    lastKey = key;
    lastResult = result;
    return result;
  };
}
