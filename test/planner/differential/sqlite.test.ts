/** Random queries over random changes give what SQLite gives. `SQLITE_SEEDS=1-200` runs more seeds. */
import initSqlJs, { type Database } from "sql.js";
import { expect, test } from "vitest";
import { sorted, type TestEngine, withEngine } from "../../support/engine.ts";
import { forFreshet, forSqlite } from "./dialects.ts";
import { Queries } from "./queries.ts";
import {
  CLOSING_MS,
  closingRows,
  createInFreshet,
  createInSqlite,
  FIXED_TABLES,
  ROUND_MS,
  randomRow,
  SOURCES,
  type Source,
  STREAMS,
  TABLES,
} from "./sources.ts";

const [firstSeed, lastSeed] = (process.env.SQLITE_SEEDS ?? "1-3").split("-").map(Number);
const SEEDS = Array.from({ length: lastSeed - firstSeed + 1 }, (_, index) => firstSeed + index);
const [VIEWS, ROUNDS, PULLS_PER_ROUND, ROWS_PER_ROUND] = [10, 3, 12, 12];

/** Every update of an aggregate is passed on, not just the last before a commit. */
const UNMERGED = { "cache.max.bytes.buffering": "0" };

const sqlite = await initSqlJs();

function applyToSqlite(database: Database, source: Source, row: readonly unknown[]) {
  const [, ...values] = row;
  const key = source.columns.slice(0, source.keyCount).map(({ name }) => `${name} = ?`);
  if (source.isTable)
    database.exec(`DELETE FROM ${source.sql} WHERE ${key.join(" AND ")}`, values.slice(0, source.keyCount));
  if (values.length > source.keyCount) database.exec(`INSERT INTO ${source.sql} VALUES (${row.map(() => "?")})`, row);
}

/** Writes the same changes to both. */
function write(engine: TestEngine, database: Database, sources: Source[], random: Queries, fromMs: number) {
  const changes = sources.map((source) => {
    const rows = Array.from({ length: ROWS_PER_ROUND }, (_, index) => [
      fromMs + index * 8,
      ...randomRow(source, random),
    ]);
    if (!source.isTable) rows.push(...closingRows(source).map((row) => [fromMs + CLOSING_MS, ...row]));
    for (const row of rows) applyToSqlite(database, source, row);
    return [source.sql.toUpperCase(), rows];
  });
  return engine.writeTogether(Object.fromEntries(changes));
}

test.each(SEEDS)("pull queries and maintained views agree with SQLite, seed %i", (seed) =>
  withEngine(seed % 2 === 0 ? UNMERGED : {}, async (engine) => {
    const random = new Queries(seed);
    const database = new sqlite.Database();
    const expectedRows = (sql: string) => database.exec(sql)[0]?.values ?? [];
    database.exec(`PRAGMA case_sensitive_like = ON; ${SOURCES.map(createInSqlite).join("")}`);
    await engine.execute(SOURCES.map(createInFreshet).join("\n"));
    await write(engine, database, FIXED_TABLES, random, 0);
    const views = Array.from({ length: VIEWS }, (_, index) => random.persistent(`view${index}`));
    for (const { create } of views) await expect(engine.execute(create), create).resolves.toBeDefined();

    // Round 0 finds the streams and the changing tables empty.
    for (let round = 0; round <= ROUNDS; round++) {
      if (round > 0) await write(engine, database, [...TABLES, ...STREAMS], random, round * ROUND_MS);
      await engine.settle();
      for (const { create, read, expected } of views)
        expect.soft(sorted(await engine.rowsNow(read)), create).toEqual(sorted(expectedRows(expected)));
      for (let count = 0; count < PULLS_PER_ROUND; count++) {
        const { sql, isOrdered } = random.pull();
        const arranged = isOrdered ? (rows: readonly unknown[]) => rows : sorted;
        const found = await engine.rowsNow(`${forFreshet(sql)};`).then(arranged, String);
        expect.soft(found, forFreshet(sql)).toEqual(arranged(expectedRows(forSqlite(sql))));
      }
    }
    expect(engine.errors).toEqual([]);
    database.close();
  }),
);
