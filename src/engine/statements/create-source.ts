/** CREATE STREAM and CREATE TABLE over a topic, and ALTER. */
import { formatNamed } from "../../formats/formats.ts";
import { findSource, isReservedName, type Source } from "../../planner/catalog.ts";
import { refusingBadValue } from "../../planner/expressions/literal.ts";
import { type Columns, checkSourceName, declareColumns, declaredWindow } from "../../planner/statements/columns.ts";
import {
  chooseFormat,
  encodingOf,
  type FormatChoice,
  type Side,
  timestampColumn,
  unwrapsSingle,
  writtenFormat,
} from "../../planner/statements/encodings.ts";
import { checkSourceUpgrade } from "../../planner/statements/upgrade.ts";
import { CREATE_PROPERTIES, WithClause } from "../../planner/statements/with-clause.ts";
import type { SourceKind, StatementOf } from "../../sql/ast-statement.ts";
import { printStatement } from "../../sql/printer.ts";
import { refuse } from "../../sql/sql-error.ts";
import { quoteName, sameType } from "../../types/sql-type.ts";
import { inferColumns, subjectOf, withWriterSchema } from "./schemas.ts";
import { sourceStatement } from "./source-statement.ts";
import { ensureTopic, topicName } from "./topics.ts";
import type { Outcome, World } from "./world.ts";

type Creation = StatementOf<"createSource" | "createAsSelect">;

export const createCommandId = (kind: SourceKind, name: string): string =>
  `${kind.toLowerCase()}/${quoteName(name)}/create`;

/** Refuses a name that is taken, unless the statement allows for that. Gives the warning for IF NOT EXISTS. */
export function nameClash(statement: Creation, existing: Source | undefined): string | undefined {
  checkSourceName(statement.name);
  if (!existing || (statement.orReplace && !statement.ifNotExists)) return undefined;
  const message = `Cannot add ${statement.sourceKind.toLowerCase()} ${quoteName(existing.name)}: A ${existing.kind.toLowerCase()} with the same name already exists`;
  return statement.ifNotExists
    ? `${message}.`
    : refuse(statement.name, message, "CREATE OR REPLACE changes it, and DROP removes it.");
}

function formatOf(side: Side, clause: WithClause, world: World): FormatChoice {
  const name = writtenFormat(clause, side) ?? world.settings.formatDefaults[side];
  if (!name)
    refuse(
      clause.at(),
      "The WITH clause needs a VALUE_FORMAT",
      "For example: WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON').",
    );
  return chooseFormat(clause, side, name, world.resources.formats);
}

/** Fills in, from the registry, whichever of key and value has no columns declared. */
async function withInferred(
  columns: Columns,
  topic: string,
  choices: readonly FormatChoice[],
  clause: WithClause,
  world: World,
): Promise<void> {
  for (const choice of choices) {
    const declared = choice.side === "KEY" ? columns.key : columns.value;
    const idProperty = `${choice.side}_SCHEMA_ID`;
    const where = clause.at(idProperty, `${choice.side}_FORMAT`, "FORMAT");
    if (declared.length > 0 && clause.has(idProperty))
      refuse(where, `${idProperty} gives the columns, so they cannot be declared too`);
    if (declared.length > 0) continue;
    const taken = new Set(Object.values(columns).flatMap((group) => group.map(({ name }) => name)));
    for (const column of await inferColumns(
      topic,
      choice,
      unwrapsSingle(choice, clause, world.settings.formatDefaults),
      world,
      where,
    )) {
      if (isReservedName(column.name))
        refuse(where, `The schema's field ${column.name} has a reserved name`, "Declare the other columns yourself.");
      if (taken.has(column.name))
        refuse(
          where,
          `The column ${column.name} would appear twice`,
          "Declare the columns yourself, or rename the key column.",
        );
      taken.add(column.name);
      declared.push(column);
    }
  }
}

/** `WITH (KEY='x')`, from early versions of KSQL, says that the record's key equals its value's column x. */
function keyCopy(columns: Columns, clause: WithClause): string | undefined {
  const name = clause.columnName("KEY");
  if (name === undefined) return undefined;
  const column =
    columns.value.find((candidate) => candidate.name === name) ??
    refuse(clause.at("KEY"), `The KEY column ${name} is not a value column`);
  if (columns.key.length === 0) columns.key.push({ name: "ROWKEY", type: column.type });
  if (columns.key.length > 1 || !sameType(columns.key[0].type, column.type))
    refuse(clause.at("KEY"), `The KEY column ${name} does not have the key's type`);
  return name;
}

export async function createSource(statement: StatementOf<"createSource">, world: World): Promise<Outcome> {
  const { sourceKind: kind, readOnly } = statement;
  const { name } = statement.name;
  const existing = world.metastore.sources.get(name);
  const clash = nameClash(statement, existing);
  if (clash) return { warnings: [clash] };
  if (statement.orReplace && (readOnly || existing?.origin === "read-only"))
    refuse(statement.name, `CREATE OR REPLACE does not apply to a SOURCE ${kind}`);
  const clause = new WithClause(statement, CREATE_PROPERTIES);
  const topic = topicName(clause, name);
  const [keyFormat, valueFormat] = [formatOf("KEY", clause, world), formatOf("VALUE", clause, world)];
  const columns = declareColumns(statement.columns, kind, world.metastore.types);
  const copy = keyCopy(columns, clause);
  await withInferred(columns, topic, [keyFormat, valueFormat], clause, world);
  const window = declaredWindow(clause);
  if (columns.value.length === 0 && valueFormat.format.schemas) {
    refuse(
      statement.name,
      `No value columns are declared, and the registry has no subject ${subjectOf(topic, false)} to take them from`,
    );
  }
  if (Object.values(columns).every(({ length }) => length === 0)) {
    refuse(
      statement.name,
      `${name} has no columns`,
      `${valueFormat.format.name} has no schema to take them from, so list them: (id INT, …).`,
    );
  }
  if (columns.key.length === 0 && (kind === "TABLE" || window)) {
    refuse(
      statement.name,
      kind === "TABLE" ? "A table needs a PRIMARY KEY column" : "A windowed stream needs a KEY column",
      "It names the key of the topic's records.",
    );
  }
  const request = { sourceName: name, clause, defaults: world.settings.formatDefaults };
  const [key, value] = [encodingOf(keyFormat, columns.key, request), encodingOf(valueFormat, columns.value, request)];
  const layout = { topic, key, value, headers: columns.headers, window };
  const timestamp = timestampColumn(clause, [...key.columns, ...value.columns]);
  const origin = readOnly ? "read-only" : "declared";
  const source: Source = {
    ...layout,
    timestamp,
    name,
    kind,
    origin,
    keyCopy: copy,
    statement: sourceStatement(statement, layout),
  };
  if (existing) checkSourceUpgrade(existing, source, statement.name);
  if (existing?.origin === "derived")
    refuse(statement.name, `${name} is defined by a query, so only CREATE OR REPLACE … AS SELECT can replace it`);

  const cleanupPolicy = kind === "STREAM" ? "delete" : window ? "compact,delete" : "compact";
  const warnings = await ensureTopic(topic, clause, { cleanupPolicy }, world);
  const stored = {
    ...source,
    key: await withWriterSchema(topic, key, "keep", world, statement.name),
    value: await withWriterSchema(topic, value, "keep", world, statement.name),
  };
  const message = kind === "STREAM" ? "Stream created" : "Table created";
  return {
    command: { id: createCommandId(kind, name), message, changes: [{ in: "sources", name, value: stored }] },
    warnings,
    statementText: source.statement,
  };
}

export function checkKind(source: Source, statement: StatementOf<"alterSource" | "dropSource">): void {
  if (source.kind !== statement.sourceKind)
    refuse(statement.name, `${source.name} is a ${source.kind}, not a ${statement.sourceKind}`);
}

export function alterSource(statement: StatementOf<"alterSource">, world: World): Outcome {
  const source = findSource(world.metastore, statement.name);
  const { name, kind } = source;
  checkKind(source, statement);
  if (source.origin === "derived")
    refuse(
      statement.name,
      `ALTER does not apply to ${name}, which is defined by a query`,
      "Use CREATE OR REPLACE … AS SELECT.",
    );
  if (source.origin === "read-only")
    refuse(statement.name, `ALTER does not apply to ${name}, which is a read-only SOURCE ${kind}`);
  const marked = statement.addColumns.find(({ constraint }) => constraint);
  if (marked) refuse(marked, "ALTER can add only value columns");
  const existing = { key: [...source.key.columns], value: [...source.value.columns], headers: [...source.headers] };
  const { value: columns } = declareColumns(statement.addColumns, kind, world.metastore.types, existing);
  const format = formatNamed(world.resources.formats, source.value.format);
  if (source.value.options.schemaId !== undefined || (source.value.unwrapped && format.wrapping === "either")) {
    refuse(
      statement.name,
      `The value of ${name} is fixed by its VALUE_SCHEMA_ID or WRAP_SINGLE_VALUE, so it cannot gain columns`,
    );
  }
  const value = { ...source.value, columns, unwrapped: false, writerSchemaId: undefined };
  refusingBadValue(statement.name, "The value cannot be written", () => format.validate(value));
  const altered = { ...source, value, statement: `${source.statement}\n${printStatement(statement)}` };
  const message = `${kind === "STREAM" ? "Stream" : "Table"} ${name} altered.`;
  return {
    command: { id: `${kind.toLowerCase()}/${name}/alter`, message, changes: [{ in: "sources", name, value: altered }] },
  };
}
