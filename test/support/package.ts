/** A project outside the checkout, with the packed tarball installed and the library's examples in it. */
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const CHECKOUT = fileURLToPath(new URL("../../", import.meta.url));

export type Project = Awaited<ReturnType<typeof installPackage>>;

/** Packs the present build. */
export async function installPackage() {
  const directory = mkdtempSync(join(tmpdir(), "freshet-project-"));
  /** Gives standard output. Rejects with all the output, unless the program ends by itself with status 0. */
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(program, args, { cwd: directory, timeout: 200_000 }).then(
      ({ stdout }) => stdout,
      (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
    );
  const remove = () => rmSync(directory, { recursive: true, force: true });
  try {
    cpSync(join(CHECKOUT, "examples/library"), directory, { recursive: true });
    writeFileSync(join(directory, "package.json"), JSON.stringify({ private: true, type: "module" }));
    // npm 10 builds again even under --ignore-scripts; a shell that does nothing keeps it from that.
    const tarball = (await run("npm", "pack", CHECKOUT, "--silent", "--script-shell=true")).trim();
    await run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `./${tarball}`, "@types/node@20");
  } catch (error) {
    remove();
    throw error;
  }
  return { directory, run, remove, bin: join(directory, "node_modules/.bin/freshet") };
}
