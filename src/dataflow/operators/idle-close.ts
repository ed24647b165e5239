import { type NodeOfKind, nodesOf } from "../../planner/plan.ts";
import type { Alarm } from "../change.ts";
import type { Clock } from "./clock.ts";

/** `closesAtMs`: no window closes before this stream time. */
type Windowed = Readonly<{ clock: Clock; closesAtMs: number; advance(): void }>;

/**
 * Lets the wall clock stand in for stream time once input has stopped, so that EMIT FINAL gives the last windows.
 * A window that is not over by the wall clock stays open, since a pause in live input must not make the rest late.
 */
export function idleClose(node: NodeOfKind<"aggregate">, operator: Windowed, timeoutMs: number): Alarm {
  // An aggregate of final windows waits longer than the one that feeds it, so that its last rows arrive in time.
  const depth = nodesOf(node).filter((found) => found.kind === "aggregate" && found.emit === "final").length;
  return {
    idleMs: timeoutMs * depth,
    dueAtMs: () => operator.closesAtMs,
    ring(nowMs) {
      while (operator.closesAtMs <= nowMs) {
        operator.clock.jumpTo(operator.closesAtMs);
        operator.advance();
      }
    },
  };
}
