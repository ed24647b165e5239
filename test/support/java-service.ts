import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { QUICK_START_FLAGS } from "../../scripts/kafka/java.ts";

type Service = Readonly<{ args: string[]; classpath: string; logFile: string; readyUrl: string }>;

/** Runs a launcher that ends when its standard input does. Resolves once it answers, with the way to kill it. */
export async function startJavaService({ args, classpath, logFile, readyUrl }: Service) {
  const log = openSync(logFile, "a");
  const env = { ...process.env, CLASSPATH: classpath };
  const child = spawn("java", [...QUICK_START_FLAGS, "-Xmx384m", ...args], { env, stdio: ["pipe", log, log] });
  closeSync(log);
  const exited = once(child, "exit");
  const isReady = () =>
    fetch(readyUrl).then(
      ({ ok }) => ok,
      () => false,
    );
  while (!(await isReady())) {
    if (child.exitCode !== null) throw new Error(`It did not start:\n${readFileSync(logFile, "utf8").slice(-5000)}`);
    await sleep(250);
  }
  return async () => {
    child.kill("SIGKILL");
    await exited;
  };
}
