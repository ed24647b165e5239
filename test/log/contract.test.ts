import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openEmbeddedLog } from "../../src/log/embedded/embedded-log.ts";
import { describeLogContract } from "./contract.ts";

describeLogContract(async () => {
  const directory = await mkdtemp(join(tmpdir(), "freshet-log-"));
  const log = await openEmbeddedLog(directory, false);
  onTestFinished(async () => {
    await log.close();
    await rm(directory, { recursive: true });
  });
  return log;
});
