import { type Expressions, NUMBERS, type Type, WORDS } from "./expressions.ts";

/** Something that FROM can name. A table's first `keyCount` columns are its key. */
export type Relation = Readonly<{
  sql: string;
  columns: readonly Readonly<{ name: string; type: Type }>[];
  isTable: boolean;
  keyCount: number;
}>;

function source(sql: string, isTable: boolean, keyTypes: Type[], partitions: number) {
  const columns = [
    ...keyTypes.map((type, index) => ({ name: `k${index}`, type })),
    ...(["BIGINT", "BIGINT", "STRING"] as const).map((type, index) => ({ name: `v${index}`, type })),
  ];
  return { sql, columns, isTable, keyCount: keyTypes.length, partitions };
}

export type Source = ReturnType<typeof source>;

export const TABLES = [
  source("t1", true, ["BIGINT"], 3),
  source("t2", true, ["BIGINT"], 2),
  source("t3", true, ["BIGINT", "STRING"], 2),
];

/** Filled once, before any event, so that a stream's join with them does not depend on time. */
export const FIXED_TABLES = [source("f1", true, ["STRING"], 2), source("f2", true, ["BIGINT", "BIGINT"], 3)];

export const STREAMS = [source("s1", false, ["BIGINT"], 3), source("s2", false, ["STRING"], 2)];

export const SOURCES = [...TABLES, ...FIXED_TABLES, ...STREAMS];

export function createInFreshet({ sql, columns, isTable, keyCount, partitions }: Source) {
  const key = isTable ? " PRIMARY KEY" : " KEY";
  const list = columns.map(({ name, type }, index) => `${name} ${type}${index < keyCount ? key : ""}`);
  return `CREATE ${isTable ? "TABLE" : "STREAM"} ${sql} (${list}) WITH (FORMAT='JSON', PARTITIONS=${partitions});`;
}

export function createInSqlite({ sql, columns }: Source) {
  const list = columns.map(({ name, type }) => `${name} ${type === "STRING" ? "TEXT" : "INTEGER"}`);
  return `CREATE TABLE ${sql} (rowtime INTEGER, ${list});`;
}

/** Few different values, so that keys collide and joins match. A row with only its key is a delete. */
export function randomRow({ columns, isTable, keyCount }: Source, random: Expressions) {
  const row = columns.map(({ type }, index) => {
    if ((index >= keyCount || !isTable) && random.chance(18)) return null;
    return type === "STRING" ? random.pick(WORDS) : random.pick(NUMBERS);
  });
  return isTable && random.chance(20) ? row.slice(0, keyCount) : row;
}

export const ROUND_MS = 10_000;

/** When, within a round, its closing rows come. */
export const CLOSING_MS = 5000;

/** Every value in every column, so that a later time reaches each partition of a join, and closes its windows. */
export function closingRows({ columns }: Source) {
  return NUMBERS.map((number, index) =>
    columns.map(({ type }) => (type === "STRING" ? WORDS[index % WORDS.length] : number)),
  );
}
