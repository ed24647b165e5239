import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Runs `work` with a signal that aborts on Ctrl-C, on a request to stop, or when the output's reader has gone, so that
 * it can clean up. The same interruption again ends the process at once.
 */
export async function interruptibly(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interruption = new AbortController();
  const stop = (name: NodeJS.Signals): void => {
    process.exitCode = 128 + constants.signals[name];
    interruption.abort();
  };
  for (const name of SIGNALS) process.once(name, stop);
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && !interruption.signal.aborted)
      console.error(`Cannot write the output: ${error.message}`);
    stop("SIGPIPE");
  });
  try {
    await work(interruption.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, stop);
  }
}
