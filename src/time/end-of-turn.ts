import { setImmediate as nextTurn } from "node:timers/promises";

let pending: Promise<void> | undefined;

/**
 * Resolves, for all who ask in this turn of the event loop at once, when every socket has been read.
 *
 * Requests that start from here take each step side by side. A step's code is then still in the processor's cache for the
 * next request, which halves the cost of a lookup by key, and they can share one check that a table's copy is current.
 */
export function endOfTurn(): Promise<void> {
  pending ??= nextTurn().then(() => (pending = undefined));
  return pending;
}
