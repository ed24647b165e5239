/** Installs the third-party clients, unless that was already done for the same lists. */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const VENV = join(HERE, "../../.cache/python-clients");
export const PYTHON = join(VENV, "bin/python");

function install(list: string, into: string, commands: string[][]) {
  const [wanted, stamp] = [readFileSync(join(HERE, list), "utf8"), join(into, ".installed")];
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  for (const [program, ...args] of commands) execFileSync(program, args, { cwd: HERE, stdio: "inherit" });
  writeFileSync(stamp, wanted);
}

export default function setup() {
  install("package-lock.json", join(HERE, "node_modules"), [
    ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
  ]);
  install("requirements.txt", VENV, [
    ["python3", "-m", "venv", VENV],
    [PYTHON, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt"],
  ]);
}
