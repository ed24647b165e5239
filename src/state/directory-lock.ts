import { join } from "node:path";
import { open } from "lmdb";

export class DirectoryInUseError extends Error {}

/**
 * Takes a data directory for this process, and gives the function that releases it.
 *
 * The lock is an open read transaction: LMDB ties it to a file lock, which the system frees however the process ends.
 */
export function lockDirectory(directory: string): () => Promise<void> {
  const database = open({ path: join(directory, "lock.mdb"), noSync: true });
  const held = database.useReadTransaction();
  const release = (): Promise<void> => {
    held.done();
    return database.close();
  };
  database.readerCheck();
  const holders = [...database.readerList().matchAll(/^\s*(\d+) [0-9a-f]+ \d+$/gm)].map(([, pid]) => Number(pid));
  if (holders.length <= 1) return release;
  void release();
  const other = holders.find((pid) => pid !== process.pid) ?? process.pid;
  throw new DirectoryInUseError(
    `The data directory ${directory} is in use by process ${other}. Stop that server, or choose another with --data-dir.`,
  );
}
