import type { PrimitiveKind } from "../types/sql-type.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Words that shape a query. One can still name a column where the next token shows that it does. */
export const RESERVED_WORDS: ReadonlySet<string> = new Set(
  words(`
    AND AS BETWEEN CASE CROSS DISTINCT ELSE EMIT END FALSE FROM FULL GROUP HAVING IN INNER IS JOIN LEFT LIKE LIMIT NOT
    NULL ON OR ORDER OUTER PARTITION RIGHT SELECT THEN TRUE UNION WHEN WHERE WINDOW WITH WITHIN`),
);

export const PRIMITIVE_TYPES: ReadonlyMap<string, PrimitiveKind> = new Map([
  ["BOOLEAN", "BOOLEAN"],
  ["INT", "INTEGER"],
  ["INTEGER", "INTEGER"],
  ["BIGINT", "BIGINT"],
  ["DOUBLE", "DOUBLE"],
  ["STRING", "STRING"],
  ["VARCHAR", "STRING"],
  ["BYTES", "BYTES"],
  ["TIME", "TIME"],
  ["DATE", "DATE"],
  ["TIMESTAMP", "TIMESTAMP"],
]);

export const TYPE_WORDS: readonly string[] = [...PRIMITIVE_TYPES.keys(), "DECIMAL", "ARRAY", "MAP", "STRUCT"];

/** Largest first. Each is also accepted in the singular. */
export const DURATION_UNITS_MS: ReadonlyMap<string, number> = new Map([
  ["DAYS", 86_400_000],
  ["HOURS", 3_600_000],
  ["MINUTES", 60_000],
  ["SECONDS", 1000],
  ["MILLISECONDS", 1],
]);

const OTHER_WORDS = words(`
  ADD ADVANCE ALL ALTER ASC ASSERT BEGINNING BY CAST CHANGES COLUMN CONNECTOR CONNECTORS CREATE DEFINE DELETE DESC
  DESCRIBE DROP ESCAPE EXISTS EXPLAIN EXTENDED FILTER FINAL FIRST FUNCTION FUNCTIONS GRACE HEADER HEADERS HOPPING ID IF
  INSERT INTERVAL INTO KEY LAST LIST NULLS PAUSE PERIOD PIPELINE PLUGINS PRIMARY PRINT PROPERTIES QUERIES REPLACE RESUME
  RETENTION RUN SAMPLE SCHEMA SCRIPT SESSION SET SHOW SINK SIZE SOURCE STREAM STREAMS SUBJECT SYSTEM TABLE TABLES
  TERMINATE TIMEOUT TOPIC TOPICS TUMBLING TYPE TYPES UNDEFINE UNSET VALUES VARIABLES`);

/** Every word of the language, sorted, for completion. */
export const KEYWORDS: readonly string[] = [
  ...RESERVED_WORDS,
  ...TYPE_WORDS,
  ...DURATION_UNITS_MS.keys(),
  ...OTHER_WORDS,
].sort();
