import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { open, readdir } from "node:fs/promises";
import { join } from "node:path";

const FORMAT_VERSION = 1;
const FLUSHED = `${FORMAT_VERSION} flushed\n`;
const BOOT_ID_FILE = "/proc/sys/kernel/random/boot_id";

/** Only Linux names its boots. Elsewhere, every crash counts as the machine's. */
function markOfThisBoot(): string {
  const boot = existsSync(BOOT_ID_FILE) ? readFileSync(BOOT_ID_FILE, "utf8").trim() : randomUUID();
  return `${FORMAT_VERSION} unflushed ${boot}\n`;
}

async function flushFilesIn(directory: string): Promise<void> {
  for (const name of await readdir(directory, { recursive: true })) {
    if (!name.endsWith(".mdb")) continue;
    const file = await open(join(directory, name), "r+");
    await file.sync().finally(() => file.close());
  }
}

/**
 * Readies the directory of a server's `Disk` files, and gives the function to call once they are all closed.
 *
 * Writes to those files do not wait for the device. They survive the end of the process, but a crash of the machine can
 * tear them, so files that an earlier boot left unflushed are deleted, and rebuilt from the log.
 */
export function openStateDirectory(directory: string): () => Promise<void> {
  const [markFile, inUse] = [`${directory}.mark`, markOfThisBoot()];
  const isIntact = existsSync(markFile) && [FLUSHED, inUse].includes(readFileSync(markFile, "utf8"));
  if (!isIntact) rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  writeFileSync(markFile, inUse, { flush: true });
  return async () => {
    await flushFilesIn(directory);
    writeFileSync(markFile, FLUSHED);
  };
}
