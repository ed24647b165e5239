import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { MAIN } from "./server.ts";

type Options = Readonly<{ input?: string | Buffer; env?: Record<string, string>; cwd?: string }>;

/** Starts the built program. */
export function startCli(args: string[], { env, cwd }: Options = {}) {
  return spawn(process.execPath, [MAIN, ...args], { env: { ...process.env, ...env }, cwd });
}

/** Runs the built program to its end. */
export async function runCli(args: string[], options: Options = {}) {
  const child = startCli(args, options);
  child.stdin.on("error", () => {}).end(options.input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, status: status as number | null };
}
