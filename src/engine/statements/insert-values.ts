import { evaluateConstant } from "../../dataflow/expressions/evaluate.ts";
import { MAX_TIME_MS } from "../../dataflow/record-decoder.ts";
import type { AddressedRecord } from "../../log/records.ts";
import { findSource, isReservedName, PSEUDO_COLUMNS, type Source } from "../../planner/catalog.ts";
import { coerceForInsert } from "../../planner/expressions/coerce.ts";
import { refusingBadValue } from "../../planner/expressions/literal.ts";
import { typeExpression } from "../../planner/expressions/type-expression.ts";
import type { Environment } from "../../planner/query/context.ts";
import { constantScope } from "../../planner/query/names.ts";
import type { StatementOf } from "../../sql/ast-statement.ts";
import { refuse } from "../../sql/sql-error.ts";
import { didYouMean } from "../../types/nearest-name.ts";
import type { Value } from "../../types/value.ts";
import { openRowWriter, type RowWriter } from "../row-writer.ts";
import type { World } from "./world.ts";

type RowValues = Pick<StatementOf<"insertValues">, "target" | "columns" | "values">;

/** The values that a statement gives, by column name. ROWTIME may be among them. */
export function namedValues(
  { target, columns, values }: RowValues,
  source: Source,
  environment: Environment,
): Map<string, Value> {
  const declared = [...source.key.columns, ...source.value.columns];
  // With `WITH (KEY=…)` and no key column of its own, a row is written as its value alone.
  const listed = source.keyCopy && values.length < declared.length ? source.value.columns : declared;
  const names = columns ?? listed.map(({ name }) => ({ name, span: target.span }));
  if (names.length !== values.length) {
    refuse(
      values[0] ?? target,
      `There are ${values.length} values for ${names.length} columns`,
      `The columns are ${names.map(({ name }) => name).join(", ")}.`,
    );
  }
  const named = new Map<string, Value>();
  for (const [index, identifier] of names.entries()) {
    const { name } = identifier;
    const column = [...declared, PSEUDO_COLUMNS[0]].find((candidate) => candidate.name === name);
    if (!column && (isReservedName(name) || source.headers.some((header) => header.name === name)))
      refuse(identifier, `Column ${name} cannot be inserted into`);
    if (!column)
      refuse(
        identifier,
        `Column ${name} does not exist in ${source.name}`,
        didYouMean(
          name,
          declared.map((known) => known.name),
        ),
      );
    if (named.has(name)) refuse(identifier, `Column ${name} is given twice`);
    const expr = coerceForInsert(typeExpression(values[index], constantScope(environment)), column.type, values[index]);
    named.set(
      name,
      refusingBadValue(values[index], `The value for ${name} cannot be computed`, () =>
        evaluateConstant(expr, environment),
      ),
    );
  }
  return named;
}

/** `writers` spares a script of many inserts from preparing each anew. A rehearsal may give no record. */
export async function insertValues(
  statement: StatementOf<"insertValues">,
  world: World,
  writers: Map<Source, RowWriter | undefined>,
): Promise<AddressedRecord | undefined> {
  if (!world.settings.isOn("ksql.insert.into.values.enabled"))
    refuse(statement, "INSERT … VALUES is turned off on this server");
  const source = findSource(world.metastore, statement.target);
  if (!writers.has(source)) writers.set(source, await openRowWriter(source, world, statement.target));
  const writer = writers.get(source);
  const named = namedValues(statement, source, world.environment);
  const timestamp = Number(named.get("ROWTIME") ?? Date.now());
  if (timestamp < 0 || timestamp > MAX_TIME_MS) refuse(statement, "ROWTIME must be between the years 1970 and 9999");
  const row = writer?.columns.map(({ name }) => named.get(name) ?? null) ?? [];
  return refusingBadValue(statement, "The row cannot be inserted", () => writer?.record(row, timestamp));
}
