import { compareValues, type Value } from "../../types/value.ts";

/** The largest (1) or smallest (-1) of `start` and `items` that is not NULL. */
export function extreme<Item extends Value>(
  items: readonly (Item | null)[],
  direction: 1 | -1,
  start: Item | null = null,
): Item | null {
  let best = start;
  for (const item of items) {
    if (item !== null && (best === null || compareValues(item, best) * direction > 0)) best = item;
  }
  return best;
}
