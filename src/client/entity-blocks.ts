/** What people see of each kind of reply. */

import { typeText } from "../types/sql-type.ts";
import { type Entity, type FieldInfo, type SchemaInfo, typeOfSchema } from "./entities.ts";

/** A message, or a table. */
export type Block = string | Readonly<{ titles: readonly string[]; rows: readonly (readonly string[])[] }>;

type Item = Readonly<Record<string, unknown>>;
/** Each column's title, and the field or function that gives its cell. */
type Columns = Readonly<Record<string, string | ((item: Item) => unknown)>>;

const items = (value: unknown): Item[] => (Array.isArray(value) ? value : []);
const item = (value: unknown): Item => (value ?? {}) as Item;

function text(value: unknown): string {
  if (Array.isArray(value)) return value.map(text).join(", ");
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}

function table(list: unknown, columns: Columns): Block {
  const cellsOf = (row: Item): string[] =>
    Object.values(columns).map((source) => text(typeof source === "string" ? row[source] : source(row)));
  return { titles: Object.keys(columns), rows: items(list).map(cellsOf) };
}

function section(title: string, list: unknown, columns: Columns): Block[] {
  return items(list).length > 0 ? [`\n${title}`, table(list, columns)] : [];
}

function paragraph(title: string, body: unknown): Block[] {
  return text(body).trim() ? [`\n${title}\n${text(body).trimEnd()}`] : [];
}

/** Aligned `name : value` lines, without the empty ones. */
function facts(named: Item): Block {
  const present = Object.entries(named).filter(([, value]) => text(value) !== "");
  const width = Math.max(...present.map(([name]) => name.length));
  return present.map(([name, value]) => `${name.padEnd(width)} : ${text(value)}`).join("\n");
}

const schemaText = (schema: unknown): string => typeText(typeOfSchema(schema as SchemaInfo));

function fields(list: unknown, keyLabel: string): Block {
  const role = ({ type, headerKey }: Partial<FieldInfo>): string => {
    if (type === "HEADER") return headerKey ? ` (header '${headerKey}')` : " (headers)";
    return type === "KEY" ? ` (${keyLabel})` : "";
  };
  return table(list, { Field: "name", Type: (field) => schemaText(field.schema) + role(field) });
}

const queryState = ({ statusCount, state }: Item): unknown => {
  const counts = Object.entries(item(statusCount));
  return counts.length > 0 ? counts.map(([status, count]) => `${status}:${count}`) : state;
};
const oneLine = (sql: unknown): string => text(sql).replace(/\s*\n\s*/g, " ");

const QUERY_COLUMNS: Columns = {
  "Query ID": "id",
  Type: "queryType",
  Status: queryState,
  Sink: "sinks",
  Query: ({ queryString }) => oneLine(queryString),
};

function queryTroubles({ id, freshet }: Item): string[] {
  const { error, waitingFor } = item(freshet);
  return [error && `${id} is failing: ${error}`, waitingFor && `${id} is waiting: ${waitingFor}`]
    .filter(Boolean)
    .map(text);
}

const OFFSET_COLUMNS: Columns = {
  Group: "groupId",
  Topic: "kafkaTopic",
  Partition: "partition",
  Start: "logStartOffset",
  End: "logEndOffset",
  Offset: "consumerOffset",
  Lag: ({ logEndOffset, consumerOffset }) => Math.max(0, Number(logEndOffset) - Number(consumerOffset)),
};

const timeText = (ms: unknown): string => (typeof ms === "number" ? new Date(ms).toISOString() : "");

/** The dots keep a step's depth where a table trims its cells. */
const OPERATOR_COLUMNS: Columns = {
  Step: ({ depth, text }) => ". ".repeat(Number(depth)) + text,
  "Rows in": "rowsIn",
  "Rows out": "rowsOut",
  "State bytes": "stateBytes",
  Watermark: ({ watermarkMs }) => timeText(watermarkMs),
};

const hints = (freshet: unknown): Block[] => paragraph("Worth knowing", items(item(freshet).hints).join("\n"));

function recordPart(record: unknown, part: "key" | "value"): string {
  const { [part]: bytes, [`${part}Encoding`]: encoding } = item(record);
  if (bytes === undefined) return "";
  return bytes === null ? "<null>" : `${encoding === "base64" ? "base64:" : ""}${bytes}`;
}

const DROPPED_COLUMNS: Columns = {
  Query: "queryId",
  Reason: "reason",
  Error: "error",
  Topic: "topic",
  Partition: "partition",
  Offset: "offset",
  Key: ({ record }) => recordPart(record, "key"),
  Value: ({ record }) => recordPart(record, "value"),
};

function source(described: Item): Block[] {
  const { name: Name, type: Type, windowType: Window } = described;
  const columns = fields(described.fields, Type === "TABLE" ? "primary key" : "key");
  if (Type === "VIEW") return [facts({ Name, Type, Statement: oneLine(described.statement) }), "", columns];
  const inTopic = described.topicFields ? ["\nIts topic holds", fields(described.topicFields, "key")] : [];
  if (!described.extended) return [facts({ Name, Type, Window }), "", columns, ...inTopic];
  const offsets = items(described.queryOffsetSummaries).flatMap(({ groupId, topicSummaries }) =>
    items(topicSummaries).flatMap(({ kafkaTopic, offsets }) =>
      items(offsets).map((at) => ({ groupId, kafkaTopic, ...at })),
    ),
  );
  return [
    facts({
      Name,
      Type,
      Window,
      "Timestamp column": described.timestamp,
      "Key format": described.keyFormat,
      "Value format": described.valueFormat,
      Topic: `${described.topic} (partitions: ${described.partitions}, replication: ${described.replication})`,
      "Used by": described.sourceConstraints,
      Statement: oneLine(described.statement),
    }),
    "",
    columns,
    ...inTopic,
    ...section("Queries that write to it", described.writeQueries, QUERY_COLUMNS),
    ...section("Queries that read it", described.readQueries, QUERY_COLUMNS),
    ...paragraph("Statistics", described.statistics),
    ...paragraph("Errors", described.errorStats),
    ...section("Offsets", offsets, OFFSET_COLUMNS),
    ...items(item(described.freshet).queries).flatMap(({ id, role, operators }) =>
      role === "writes" ? section(`Steps of ${id}`, operators, OPERATOR_COLUMNS) : [],
    ),
    ...hints(described.freshet),
  ];
}

function query(described: Item): Block[] {
  const { operators, deadLetterTopic } = item(described.freshet);
  const settings = Object.entries(item(described.overriddenProperties)).map(([name, value]) => ({ name, value }));
  return [
    facts({
      ID: described.id,
      Type: described.queryType,
      Status: Object.entries(item(described.ksqlHostQueryStatus)).map(([host, status]) => `${status} on ${host}`),
      Window: described.windowType,
      Sources: described.sources,
      Sinks: described.sinks,
      "Dead letters": deadLetterTopic,
      SQL: oneLine(described.statementText),
    }),
    "",
    fields(described.fields, "key"),
    ...(items(operators).length > 0
      ? section("Execution plan", operators, OPERATOR_COLUMNS)
      : paragraph("Execution plan", described.executionPlan)),
    ...hints(described.freshet),
    ...paragraph("Topology", described.topology),
    ...section("Overridden properties", settings, { Property: "name", Value: "value" }),
    ...section("Errors", described.queryErrors, {
      Time: ({ timestamp }) => timeText(timestamp),
      Type: "type",
      Message: "errorMessage",
    }),
  ];
}

function describedFunction({ name, type, description, functions }: Item): Block[] {
  const variants = items(functions).map((variant) => {
    const parameters = items(variant.arguments).map((parameter) =>
      `${text(parameter.name)} ${parameter.type}${parameter.isVariadic ? "..." : ""}`.trim(),
    );
    const signature = `${name}(${parameters.join(", ")}) -> ${variant.returnType}`;
    const note = text(variant.description);
    // Freshet's description of a variant is its signature, with what the other fields cannot express.
    return note.startsWith(`${name}(`) ? `  ${note}` : `  ${signature}\n    ${note}`.trimEnd();
  });
  return [facts({ Name: name, Type: type, Overview: description }), "", ...variants, ""];
}

function connector({ connectorClass, status, sources, topics, freshet }: Item): Block[] {
  const { name: Name, type: Type, connector, tasks } = item(status);
  const { state, worker_id: Worker, trace: Trace } = item(connector);
  // Kafka Connect calls a connector RUNNING whatever has become of the tasks that do its work.
  const failed = items(tasks).filter((task) => task.state === "FAILED").length;
  const State = state === "RUNNING" && failed > 0 ? `WARNING (${failed}/${items(tasks).length} tasks FAILED)` : state;
  return [
    facts({ Name, Class: connectorClass, Type, State, Worker, Trace, Topics: topics, ...item(item(freshet).facts) }),
    ...section("Tasks", tasks, { Task: "id", State: "state", Error: "trace" }),
    ...section("Streams and tables", sources, { Name: "name", Topic: "topic", Type: "type" }),
  ];
}

const SOURCE_COLUMNS: Columns = {
  Topic: "topic",
  "Key format": "keyFormat",
  "Value format": "valueFormat",
  Windowed: "isWindowed",
};
const TOPIC_COLUMNS: Columns = {
  Topic: "name",
  Partitions: ({ replicaInfo }) => items(replicaInfo).length,
  Replicas: ({ replicaInfo }) => [...new Set(items(replicaInfo))],
};

const each = (list: unknown, blocks: (one: Item) => Block[]): Block[] =>
  items(list).flatMap((one, index) => (index > 0 ? ["", ...blocks(one)] : blocks(one)));

const VIEWS = new Map<string, (entity: Item) => Block[]>(
  Object.entries({
    currentStatus: ({ commandStatus }) => [text(item(commandStatus).message)],
    warning_entity: ({ message }) => [text(message)],
    streams: ({ streams }) => [table(streams, { Stream: "name", ...SOURCE_COLUMNS })],
    tables: ({ tables }) => [table(tables, { Table: "name", ...SOURCE_COLUMNS })],
    views: ({ views }) => [table(views, { View: "name", Type: "type", Topic: "topic" })],
    queries: ({ queries }) => [table(queries, QUERY_COLUMNS), ...items(queries).flatMap(queryTroubles)],
    dropped_records: ({ records }) => [table(records, DROPPED_COLUMNS)],
    kafka_topics: ({ topics }) => [table(topics, TOPIC_COLUMNS)],
    kafka_topics_extended: ({ topics }) => [
      table(topics, { ...TOPIC_COLUMNS, Consumers: "consumerCount", Groups: "consumerGroupCount" }),
    ],
    sourceDescription: ({ sourceDescription }) => source(item(sourceDescription)),
    source_descriptions: ({ sourceDescriptions }) => each(sourceDescriptions, source),
    queryDescription: ({ queryDescription }) => query(item(queryDescription)),
    query_descriptions: ({ queryDescriptions }) => each(queryDescriptions, query),
    properties: ({ properties, overwrittenProperties }) => [
      table(properties, {
        Property: "name",
        Level: "level",
        "Set by": ({ name }) => (items(overwrittenProperties).includes(name as Item) ? "session" : ""),
        Value: "value",
      }),
    ],
    function_names: ({ functions }) => [table(functions, { Function: "name", Type: "type", Category: "category" })],
    describe_function: describedFunction,
    type_list: ({ types }) => [
      table(
        Object.entries(item(types)).map(([name, schema]) => ({ name, schema })),
        { Type: "name", Definition: ({ schema }) => schemaText(schema) },
      ),
    ],
    variables: ({ variables }) => [table(variables, { Variable: "name", Value: "value" })],
    connector_info: ({ info }) => [`Created connector ${item(info).name}`],
    connector_list: ({ connectors }) => [
      table(connectors, { Connector: "name", Type: "type", Class: "className", Status: "state" }),
    ],
    connector_plugins_list: ({ connectorsPlugins }) => [
      table(connectorsPlugins, { Class: "className", Type: "type", Version: "version" }),
    ],
    connector_description: connector,
    drop_connector: ({ connectorName }) => [`Dropped connector ${connectorName}`],
    terminate_query: ({ queryId, wasTerminated }) => [
      `Query ${queryId} ${wasTerminated ? "terminated" : "still runs"}`,
    ],
    assert_topic: ({ topicName, exists }) => [`Topic ${topicName} ${exists ? "exists" : "does not exist"}`],
    assert_schema: ({ subject, id, exists }) => [`Schema ${subject ?? id} ${exists ? "exists" : "does not exist"}`],
  } satisfies Record<string, (entity: Item) => Block[]>),
);

/** A kind that a newer server has added is shown as JSON. */
export function blocksOf(entity: Entity): Block[] {
  return VIEWS.get(entity["@type"])?.(entity) ?? [JSON.stringify(entity, undefined, 2)];
}
