import { describe, expect, test, vi } from "vitest";
import { LogError } from "../../src/log/log.ts";
import { FRUIT, STOCK, testServer } from "./support.ts";

const TARGET = '{"target":"fruit"}\n';
const ok = (seq: number) => ({ seq, status: "ok" });
const AS_ARRAY = { accept: "application/json" };

describe("/inserts-stream", () => {
  test("answers before any row, and acknowledges each as it is stored", async () => {
    const { http2, rows } = await testServer(FRUIT);
    const request = http2("/inserts-stream");
    request.stream.write(TARGET);
    const reply = await request;
    request.stream.write('{"id":"kiwi","qty":3,"other":1}\r\n\n{"`ID`":"f');
    expect(await reply.lines(1)).toEqual(['{"seq":0,"status":"ok"}']);
    expect(await rows("SELECT * FROM fruit;")).toEqual([["kiwi", 3]]);
    request.stream.end('ig"}');
    expect(await reply.text()).toBe('{"seq":0,"status":"ok"}\n{"seq":1,"status":"ok"}\n');
    expect((await rows("SELECT * FROM fruit;"))[1]).toEqual(["fig", null]);
  });

  test.each([
    ['{"id":"b","qty":"2"}', "QTY"],
    ['{"qty":2}', "Key field must be specified: ID"],
    ["[1]", "JSON object"],
    ['{"id":', "invalid JSON"],
    [`{"id":${"[".repeat(2000)}`, "nests"],
    ['{"id":"\xff"}', "UTF-8"],
  ])("stores the rows before a bad one, and none after it (%#)", async (bad, message) => {
    const { http2, rows } = await testServer(FRUIT);
    const request = http2("/inserts-stream", undefined, AS_ARRAY);
    request.stream.write(Buffer.from(`${TARGET}{"id":"a"}\n${bad}\n{"id":"c"}\n`, "latin1"));
    const error = { status: "error", seq: 1, error_code: 40000, message: expect.stringContaining(message) };
    expect(await (await request).json()).toEqual([ok(0), error]);
    expect(await rows("SELECT id FROM fruit;")).toEqual([["a"]]);
  });

  test("a failed append is never acknowledged", async () => {
    const { http2, engine } = await testServer(FRUIT);
    vi.spyOn(engine.resources.log, "append").mockRejectedValue(new LogError("The disk is full"));
    const request = http2("/inserts-stream", undefined, AS_ARRAY);
    request.stream.write(`${TARGET}{"id":"a"}\n`);
    expect(await (await request).json()).toEqual([
      { status: "error", seq: 0, error_code: 50000, message: "The disk is full" },
    ]);
  });

  test("a client may send everything before it reads any acknowledgement", async () => {
    const { http2, rows } = await testServer(FRUIT);
    const count = 50_000;
    const request = http2("/inserts-stream", undefined, AS_ARRAY);
    const lines = Array.from({ length: count }, (_, qty) => JSON.stringify({ id: "k".repeat(40), qty }));
    await new Promise((sent) => request.stream.end(TARGET + lines.join("\n"), () => sent(true)));
    expect((await (await request).json()).every(({ seq }, index) => seq === index)).toBe(true);
    expect(await rows("SELECT COUNT(*), SUM(qty) FROM fruit;")).toEqual([[count, (count * (count - 1)) / 2]]);
  });

  test("ends when its target is dropped, a line is too long, or the server stops", async () => {
    const { http2, engine, server } = await testServer(FRUIT, { "freshet.max.request.bytes": "100" });
    const [long, dropped, idle] = [0, 1, 2].map(() => http2("/inserts-stream"));
    for (const { stream } of [long, dropped, idle]) stream.write(TARGET);
    await Promise.all([long, dropped, idle]);
    long.stream.write("x".repeat(200));
    expect(await (await long).json()).toMatchObject({ error_code: 41300 });
    await engine.execute("DROP STREAM fruit;");
    dropped.stream.write('{"id":"a"}\n');
    expect(await (await dropped).json()).toMatchObject({ seq: 0, error_code: 40001 });
    await server.close();
    expect(await (await idle).json()).toMatchObject({ seq: 0, error_code: 50303 });
  });

  test("refuses a bad start", async () => {
    const { send, http2 } = await testServer(FRUIT);
    expect(await (await send("/inserts-stream", TARGET)).json()).toMatchObject({ error_code: 40004 });
    for (const [first, error_code] of [
      ["", 40000],
      ["{}", 40000],
      ['{"target":"`fruit`"}', 40001],
      ['{"target":"KSQL_PROCESSING_LOG"}', 40001],
    ]) {
      const reply = await http2("/inserts-stream", first);
      expect([reply.status, await reply.json()]).toMatchObject([400, { error_code }]);
    }
    expect(await (await http2("/inserts-stream", TARGET, AS_ARRAY)).text()).toBe("[]");
  });
});

describe("bulk loading", () => {
  test("rows may carry their time, and a stream's may lack a key", async () => {
    const { send, rows } = await testServer(FRUIT.replace("fruit", "`my-fruit`"));
    const load = async (name: string, body: string) =>
      (await send(`/freshet/rows/${encodeURIComponent(name)}`, body)).json();
    expect(await load("my-fruit", '{"qty":1,"ROWTIME":5}\n')).toEqual({ stored: 1 });
    expect(await load("`my-fruit`", '{"qty":2,"rowtime":"1970-01-01T00:00:01"}')).toEqual({ stored: 1 });
    expect(await rows("SELECT ROWTIME, qty FROM `my-fruit`;")).toEqual([
      [5, 1],
      [1000, 2],
    ]);
  });

  test.each([
    ['{"id":"b","qty":1.5}', "QTY"],
    ['{"qty":1}', "ID"],
    ['{"id":"b","ROWTIME":-1}', "ROWTIME"],
    ["nonsense", undefined],
  ])("names the first bad row: %s", async (bad, column) => {
    const { send, rows } = await testServer(STOCK);
    const reply = await send("/freshet/rows/STOCK", `{"id":"a"}\n${bad}\n{"id":"c"}\n`);
    const body = await reply.json();
    expect([reply.status, body.error_code, body.stored, body.row, body.column]).toEqual([400, 40000, 1, 1, column]);
    expect(await rows("SELECT id FROM stock;")).toEqual([["a"]]);
  });

  test("records are written byte for byte, to a topic that is made if need be", async () => {
    const { send, engine, rows } = await testServer();
    expect(await (await send("/freshet/records/raw", Buffer.from("a b\r\n\xff\n", "latin1"))).json()).toEqual({
      stored: 2,
    });
    await engine.execute("CREATE STREAM raw (line BYTES) WITH (KAFKA_TOPIC='raw', VALUE_FORMAT='KAFKA');");
    expect(await rows("SELECT FROM_BYTES(line, 'hex') FROM raw;")).toEqual([["612062"], ["FF"]]);
  });

  test.each([
    ["_freshet-default__command_topic", "read-only"],
    ["a%20b", "letters"],
    ["stock", "need keys"],
    ["%zz", "percent-encoded"],
  ])("records are refused for topic %s", async (topic, message) => {
    const reply = await (await testServer(STOCK)).send(`/freshet/records/${topic}`, "x");
    expect([reply.status, (await reply.json()).message]).toEqual([400, expect.stringContaining(message)]);
  });
});
