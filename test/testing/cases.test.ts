import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runTestFile, testFiles } from "../../src/testing/run-tests.ts";

test.each(testFiles("test/cases"))("%s", { timeout: 60_000 }, async (file) => {
  const reasons = [...readFileSync(file, "utf8").matchAll(/(?:@expected\.message: |"reason": ")([^"\n]+)/g)];
  const refusals = [];
  for await (const { name, passed, message } of runTestFile(file, { isRest: false })) {
    expect.soft(passed, `${name}: ${message}`).toBe(true);
    if (passed && message) refusals.push(message);
  }
  // The runner accepts any diagnostic, since files written for ksqlDB quote its words. These files quote ours.
  expect(refusals).toEqual(reasons.map(([, reason]) => expect.stringContaining(reason)));
});
