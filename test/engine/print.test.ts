import { expect, test } from "vitest";
import { openPrint } from "../../src/engine/inspection/print.ts";
import type { StatementOf } from "../../src/sql/ast-statement.ts";
import { parseStatement } from "../../src/sql/parser.ts";
import type { TestEngine } from "../support/engine.ts";
import { append, engineWith } from "./support.ts";

const hex = (digits: string) => Buffer.from(digits.replaceAll(" ", ""), "hex");

const open = ({ engine }: TestEngine, sql: string, signal = new AbortController().signal) =>
  openPrint(parseStatement(sql) as StatementOf<"print">, engine, signal);

async function collect(lines: AsyncIterable<string>) {
  const all = [];
  for await (const line of lines) all.push(line);
  return all;
}

async function withTopic(partitions = 1) {
  const engine = await engineWith("");
  await engine.engine.resources.log.createTopic({ name: "fruit", partitions, cleanupPolicy: "delete" });
  return engine;
}

const valuesIn = (lines: string[]) => lines.flatMap((line) => /value: (.*), partition/.exec(line)?.[1] ?? []);

test("announces the formats, and again when they narrow", async () => {
  const engine = await withTopic();
  await append(engine, "fruit", [
    ["kiwi", '{ "QTY": 3 }'],
    ["lemon", null],
  ]);
  expect(await collect(await open(engine, "PRINT fruit FROM BEGINNING LIMIT 2;"))).toEqual([
    "Key format: KAFKA_STRING or KAFKA_INT",
    "Value format: JSON or KAFKA_STRING",
    'rowtime: 2031/03/04 05:06:07.008 Z, key: kiwi, value: {"QTY":3}, partition: 0',
    "Key format: KAFKA_STRING",
    "rowtime: 2031/03/04 05:06:07.008 Z, key: lemon, value: <null>, partition: 0",
  ]);
});

test.each([
  [hex("00000007"), "KAFKA_INT", "7"],
  [hex("0000000000000007"), "KAFKA_BIGINT or KAFKA_DOUBLE", "7"],
  [Buffer.from("a rather long key"), "KAFKA_STRING", "a rather long key"],
  [hex("61 000000000000ea60"), "HOPPING(KAFKA_STRING) or TUMBLING(KAFKA_STRING)", "[a@60000/-]"],
  [hex("61 000000000000ee48 000000000000ea60"), "SESSION(KAFKA_STRING)", "[a@60000/61000]"],
  [Buffer.from("two\nlines"), "KAFKA_STRING", "two\\nlines"],
  [Buffer.from("\x1b[2Jab"), "unknown", "\\u001b[2Jab"],
  [hex("ff00fe"), "unknown", "0xff00fe"],
])("key %# is read as %s", async (key, format, text) => {
  const engine = await withTopic();
  await append(engine, "fruit", [[key, null]]);
  const [keyFormat, , record] = await collect(await open(engine, "PRINT fruit FROM BEGINNING LIMIT 1;"));
  expect(keyFormat).toBe(`Key format: ${format}`);
  expect(record).toContain(`key: ${text}, value`);
});

test.each(["AVRO", "PROTOBUF", "JSON_SR"])("reads %s by its schema, and a key as it is declared", async (format) => {
  const engine = await engineWith(`
    CREATE STREAM s (k DOUBLE KEY, name STRING, qty INT) WITH (KAFKA_TOPIC='s', VALUE_FORMAT='${format}');
    INSERT INTO s VALUES (1.5, 'kiwi', 3);`);
  const [, valueFormat, record] = await collect(await open(engine, "PRINT s FROM BEGINNING LIMIT 1;"));
  expect(valueFormat).toBe(`Value format: ${format}`);
  expect(record).toContain('key: 1.5, value: {"NAME":"kiwi","QTY":3},');
});

test("starts at the end as it was on opening, and takes every nth record", async () => {
  const engine = await withTopic();
  await append(engine, "fruit", [[null, "old"]]);
  const lines = await open(engine, "PRINT fruit INTERVAL 2 LIMIT 3;");
  await append(
    engine,
    "fruit",
    [..."abcdefg"].map((letter) => [null, letter]),
  );
  expect(valuesIn(await collect(lines))).toEqual(["a", "c", "e"]);
  expect(await collect(await open(engine, "PRINT fruit LIMIT 0;"))).toEqual([]);
});

test("follows every partition until it is stopped", async () => {
  const engine = await withTopic(2);
  const stop = new AbortController();
  const seen: string[] = [];
  const following = (async (lines) => {
    for await (const line of lines) seen.push(line);
  })(await open(engine, "PRINT fruit;", stop.signal));
  await append(engine, "fruit", [
    [null, "a", 0],
    [null, "b", 1],
  ]);
  await expect.poll(() => valuesIn(seen).sort()).toEqual(["a", "b"]);
  stop.abort();
  await following;
});

test("refuses a missing topic, naming the nearest, and the command topic", async () => {
  const engine = await withTopic();
  await expect(open(engine, "PRINT FRUIT;")).rejects.toMatchObject({ hint: "Did you mean fruit?" });
  await expect(open(engine, `PRINT '${engine.engine.commands.topic}';`)).rejects.toThrow("secrets");
  const declare = `CREATE STREAM c (v STRING) WITH (KAFKA_TOPIC='${engine.engine.commands.topic}', FORMAT='KAFKA');`;
  await expect(engine.execute(declare)).rejects.toThrow("secrets");
});
