/** A PostgreSQL cluster of the test's own, on a free loopback port. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { vi } from "vitest";
import { freePorts } from "../../scripts/kafka/cluster.ts";

const DEBIAN_HOME = "/usr/lib/postgresql";
export const POSTGRES_PASSWORD = "pg-hunter2";

const program = (name: string) =>
  existsSync(DEBIAN_HOME) ? join(DEBIAN_HOME, String(readdirSync(DEBIAN_HOME).sort().at(-1)), "bin", name) : name;

/** PostgreSQL refuses to run as root. */
function account() {
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
}

export async function startPostgres() {
  const cwd = mkdtempSync(join(tmpdir(), "freshet-postgres-"));
  const owner = account();
  const options = { cwd, ...owner, stdio: "ignore" as const };
  if (owner) chownSync(cwd, owner.uid, owner.gid);
  writeFileSync(join(cwd, "password"), POSTGRES_PASSWORD);
  execFileSync(
    program("initdb"),
    "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync".split(" "),
    options,
  );
  const [port] = await freePorts(1);
  const login = { host: "127.0.0.1", port, user: "tester", password: POSTGRES_PASSWORD, database: "postgres" };
  let child: ChildProcess;

  async function connect() {
    const client = new pg.Client(login).on("error", () => {});
    await client.connect();
    return client;
  }

  /** The rows of the last statement. */
  async function sql(text: string) {
    const client = await connect();
    const results = await client.query({ text, rowMode: "array" }).finally(() => client.end());
    return [results].flat().at(-1)?.rows ?? [];
  }

  async function start() {
    child = spawn(
      program("postgres"),
      ["-D", "data", "-h", login.host, "-p", String(port), "-k", "", "-c", "fsync=off", "-c", "wal_level=logical"],
      options,
    );
    await vi.waitFor(() => sql("SELECT 1"), { timeout: 60_000, interval: 100 });
  }

  /** Stops with no checkpoint and no goodbye, so that the next start recovers as from a crash. */
  async function crash() {
    if (child.kill("SIGQUIT")) await once(child, "exit");
  }

  await start();
  process.once("exit", () => child.kill("SIGQUIT"));
  return {
    settings: {
      "connection.url": `jdbc:postgresql://127.0.0.1:${port}/postgres`,
      "connection.user": login.user,
      "connection.password": login.password,
    },
    port,
    connect,
    sql,
    start,
    crash,
    async stop() {
      await crash();
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}
