/** The statements that look at the server and change nothing in its catalog. */
import type { Statement } from "../../sql/ast-statement.ts";
import { refuse } from "../../sql/sql-error.ts";
import type { Services } from "../services.ts";
import type { World } from "../statements/world.ts";

/** An entity's `@type` and its own fields. */
export type Finding = Readonly<{ type: string; fields: object }>;

/** In a rehearsal, only checks the statement. */
export async function inspect(statement: Statement, world: World, _services: Services): Promise<Finding | undefined> {
  if (statement.kind !== "show" || (statement.what !== "STREAMS" && statement.what !== "TABLES")) {
    return refuse(statement, "This server cannot run this statement");
  }
  const sources = [...world.metastore.sources.values()].filter(({ kind }) => `${kind}S` === statement.what);
  const type = statement.what.toLowerCase();
  const listed = sources.map(({ kind, name, topic, key, value, window }) => ({
    type: kind,
    name,
    topic,
    keyFormat: key.format,
    valueFormat: value.format,
    isWindowed: window !== undefined,
  }));
  return { type, fields: { [type]: listed } };
}
