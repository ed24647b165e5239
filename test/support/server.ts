/** Runs the built `freshet server` as its own process, on a free port and a temporary directory. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export type ServerOptions = Readonly<{
  properties?: Record<string, string>;
  /** Further arguments, such as a properties file. */
  args?: string[];
  env?: Record<string, string>;
  /** A directory that the caller keeps, for a restart. */
  dataDirectory?: string;
  /** Null leaves the address to the settings. */
  listen?: string | null;
  /** The program, if it is not the checkout's. */
  main?: string;
}>;

export type RunningServer = Awaited<ReturnType<typeof startServer>>;

/** Rejects with the server's output if it does not start. */
export async function startServer(options: ServerOptions = {}) {
  const { properties = {}, args = [], listen = "127.0.0.1:0" } = options;
  const dataDirectory = options.dataDirectory ?? mkdtempSync(join(tmpdir(), "freshet-server-"));
  const KSQL_OPTS = Object.entries(properties)
    .map(([name, value]) => `-D${name}='${value}'`)
    .join(" ");
  const child = spawn(
    process.execPath,
    [options.main ?? MAIN, "server", "--data-dir", dataDirectory, ...(listen ? ["--listen", listen] : []), ...args],
    { env: { ...process.env, KSQL_OPTS, ...options.env }, stdio: ["ignore", "pipe", "pipe"] },
  );
  const killWithUs = () => child.kill("SIGKILL");
  process.once("exit", killWithUs);
  const exited = once(child, "close").then(([code]) => {
    process.off("exit", killWithUs);
    if (!options.dataDirectory) rmSync(dataDirectory, { recursive: true, force: true });
    return code as number | null;
  });
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        output += text;
        const address = /listening on (https?:\/\/[^\s"]+:\d+)[\s"]/.exec(output)?.[1];
        if (address) resolve(address);
      });
    }
    exited.then((code) => reject(new Error(`The server exited with status ${code}:\n${output}`)));
  });
  return {
    url,
    dataDirectory,
    child,
    exited,
    output: () => output,
    /** Gives the exit status. */
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}
