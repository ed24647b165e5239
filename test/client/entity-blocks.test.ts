import { expect, test } from "vitest";
import { blocksOf } from "../../src/client/entity-blocks.ts";

test.each([
  ["RUNNING", ["RUNNING"], "RUNNING"],
  ["RUNNING", ["RUNNING", "FAILED"], "WARNING (1/2 tasks FAILED)"],
  ["FAILED", ["FAILED"], "FAILED"],
])("a connector that is %s with tasks %j is described as %s", (state, tasks, shown) => {
  const status = { connector: { state }, tasks: tasks.map((state, id) => ({ id, state })) };
  expect(blocksOf({ "@type": "connector_description", statementText: "", warnings: [], status })[0]).toBe(
    `State : ${shown}`,
  );
});
