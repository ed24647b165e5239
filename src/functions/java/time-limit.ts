import { type Context, createContext, Script } from "node:vm";
import { ValueError } from "../../types/value.ts";

export const REGEX_TIME_LIMIT_MS = 1000;

let runner: Readonly<{ script: Script; context: Context }> | undefined;

/** Stops `work` wherever it is when time runs out. Each call starts a watchdog thread, so it is not for cheap work. */
export function withTimeLimit<Result>(work: () => Result): Result {
  runner ??= { script: new Script("work()"), context: createContext() };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: REGEX_TIME_LIMIT_MS });
  } catch (error) {
    if (error instanceof ValueError) throw error;
    // The engines' own messages would quote the pattern, which may come from a row.
    const timedOut = (error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw new ValueError(
      `the regular expression ${timedOut ? `took more than ${REGEX_TIME_LIMIT_MS} ms` : "is too complex"}`,
    );
  } finally {
    runner.context.work = undefined;
  }
}
