import { once } from "node:events";
import { connect } from "node:net";
import { text as textOf } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { batchesOf } from "../../src/log/records.ts";
import { DELIMITED, FRUIT, STOCK, testServer, V1 } from "./support.ts";

const SOME_FRUIT = `${FRUIT} INSERT INTO fruit VALUES ('kiwi', 3); INSERT INTO fruit VALUES ('fig', 9007199254740993);`;
const PUSH = "SELECT * FROM fruit EMIT CHANGES;";
const EARLIEST = { "auto.offset.reset": "earliest" };

const withoutId = (text: string) => text.replace(/"queryId":"\w+"/, '"queryId":"Q"');

describe("framing", () => {
  const header = '{"queryId":"Q","columnNames":["ID","QTY"],"columnTypes":["STRING","BIGINT"]}';
  const delimited = `${header}\n["kiwi",3]\n["fig",9007199254740993]\n`;
  const array = `[${header},["kiwi",3],["fig",9007199254740993]]`;
  const v1 = [
    '[{"header":{"queryId":"Q","schema":"`ID` STRING, `QTY` BIGINT"}},',
    '{"row":{"columns":["kiwi",3]}},',
    '{"row":{"columns":["fig",9007199254740993]}},',
    '{"finalMessage":"Query Completed"}]',
  ].join("\n");

  test.each([
    [undefined, delimited, v1],
    ["*/*", delimited, delimited],
    [DELIMITED, delimited, delimited],
    ["application/json; charset=utf-8", array, v1],
    [V1, v1, v1],
    [`text/html, */*;q=0.1, ${V1};q=0.5`, v1, v1],
  ])("Accept: %s", async (accept, fromStream, fromQuery) => {
    const { send, http2 } = await testServer(SOME_FRUIT);
    const sql = "SELECT * FROM fruit;";
    for (const post of [send, http2]) {
      expect(withoutId(await (await post("/query-stream", { sql }, accept ? { accept } : {})).text())).toBe(fromStream);
      expect(withoutId(await (await post("/query", { ksql: sql }, accept ? { accept } : {})).text())).toBe(fromQuery);
    }
  });

  test("a table pull query marks its keys and has no final message", async () => {
    const { send } = await testServer(`${STOCK} INSERT INTO stock VALUES ('kiwi', 3);`);
    const pull = async (id: string) =>
      withoutId(await (await send("/query", { ksql: `SELECT * FROM stock WHERE id='${id}' LIMIT 1;` })).text());
    const head = '[{"header":{"queryId":"Q","schema":"`ID` STRING KEY, `QTY` BIGINT"}}';
    expect(await pull("kiwi")).toBe(`${head},\n{"row":{"columns":["kiwi",3]}}]`);
    expect(await pull("none")).toBe(`${head}]`);
  });

  test("a lookup is answered though its client has closed its sending side, as netcat does", async () => {
    const { send, url } = await testServer(`${STOCK} INSERT INTO stock VALUES ('kiwi', 3);`);
    const body = JSON.stringify({ sql: "SELECT * FROM stock WHERE id='kiwi';" });
    await (await send("/query-stream", body)).text();
    const socket = connect(Number(new URL(url).port), "127.0.0.1");
    socket.end(`POST /query-stream HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
    expect(await textOf(socket)).toContain('["kiwi",3]');
  });

  test("only V1 rows carry tombstones", async () => {
    const { send, engine } = await testServer(STOCK);
    const sql = "SELECT * FROM stock EMIT CHANGES LIMIT 2;";
    const [v1Reply, delimitedReply] = [await send("/query", { ksql: sql }), await send("/query-stream", { sql })];
    await engine.execute("INSERT INTO stock VALUES ('kiwi', 3);");
    await Promise.all([v1Reply.lines(2), delimitedReply.lines(2)]);
    await engine.resources.log.append(batchesOf([(await engine.rowWriter("STOCK")).tombstone(["kiwi"], Date.now())]));
    expect((await v1Reply.json()).slice(2)).toEqual([
      { row: { columns: ["kiwi", null], tombstone: true } },
      { finalMessage: "Limit Reached" },
    ]);
    expect((await delimitedReply.text()).split("\n").slice(1)).toEqual(['["kiwi",3]', ""]);
  });

  test("over HTTP/2, each line of a push query is a frame of its own", async () => {
    const { http2, send } = await testServer(FRUIT);
    await send("/freshet/rows/FRUIT", '{"qty":1}\n'.repeat(200));
    const { stream } = http2("/query-stream", {
      sql: "SELECT qty FROM fruit EMIT CHANGES LIMIT 200;",
      properties: EARLIEST,
    });
    const frames: string[] = [];
    await once(
      stream.on("data", (frame) => frames.push(String(frame))),
      "end",
    );
    expect(frames.slice(1)).toEqual(Array(200).fill("[1]\n"));
  });
});

describe("a push query's life", () => {
  test("the header comes before any row, and /close-query ends the reply", async () => {
    const { send, http2, engine } = await testServer(SOME_FRUIT);
    const reply = await http2("/query-stream", { sql: PUSH });
    const { queryId } = JSON.parse((await reply.lines(1))[0]);
    await engine.execute("INSERT INTO fruit VALUES ('plum', 1);");
    expect((await reply.lines(2))[1]).toBe('["plum",1]');
    expect(await (await send("/close-query", { queryId })).text()).toBe("");
    expect((await reply.text()).split("\n")).toHaveLength(3);
    expect(await (await send("/close-query", { queryId })).json()).toMatchObject({
      error_code: 40000,
      message: `No query with id ${queryId}`,
    });
  });

  test.each(["send", "http2"] as const)("a disconnect closes it (%s)", async (how) => {
    const server = await testServer(FRUIT, { "ksql.max.push.queries": "1" });
    const reply = await server[how]("/query-stream", { sql: PUSH });
    expect(await (await server.send("/query-stream", { sql: PUSH })).json()).toMatchObject({ error_code: 40003 });
    reply.abort();
    await expect.poll(() => server.engine.transients.open.size).toBe(0);
    expect((await server.send("/query-stream", { sql: PUSH })).status).toBe(200);
  });

  test.each([50, 2000])("a client that does not read rows of %i bytes holds up only its own query", async (bytes) => {
    const { send, http2, engine } = await testServer(FRUIT);
    const count = 3_000_000 / bytes;
    await send("/freshet/rows/FRUIT", `{"id":"${"k".repeat(bytes)}"}\n`.repeat(count));
    let fetched = 0;
    const open = engine.query.bind(engine);
    vi.spyOn(engine, "query").mockImplementationOnce(async (...given) => {
      const query = await open(...given);
      const next = async () => {
        const rows = await query.next();
        fetched += rows?.length ?? 0;
        return rows;
      };
      return { ...query, next };
    });
    const request = { sql: `SELECT * FROM fruit EMIT CHANGES LIMIT ${count};`, properties: EARLIEST };
    const slow = await http2("/query-stream", request, { accept: "application/json" });
    expect(await (await send("/query-stream", request, { accept: "application/json" })).json()).toHaveLength(count + 1);
    expect(fetched * bytes).toBeLessThan(1_000_000);
    expect(await slow.json()).toHaveLength(count + 1);
  });

  test("a stopping server ends it with an error, in each framing", async () => {
    const { send, server } = await testServer(FRUIT);
    const [delimited, array, v1] = await Promise.all(
      [DELIMITED, "application/json", V1].map((accept) => send("/query-stream", { sql: PUSH }, { accept })),
    );
    await server.close();
    const error = { "@type": "generic_error", error_code: 50303, message: "The server is shutting down" };
    expect((await delimited.lines(2))[1]).toBe(JSON.stringify(error));
    expect((await array.json())[1]).toEqual(error);
    expect((await v1.json())[1]).toEqual({ errorMessage: error });
  });
});

describe("PRINT", () => {
  const print = "PRINT fruit FROM BEGINNING LIMIT 1;";

  test("gives plain lines, and on /query a blank one while idle", async () => {
    const { send, http2 } = await testServer(SOME_FRUIT);
    const lines = /^Key format: .*\nValue format: JSON.*\nrowtime: .* Z, key: kiwi, value: {"QTY":3}, partition: 0\n$/;
    expect((await (await send("/query", { ksql: print })).text()).trimStart()).toMatch(lines);
    expect(await (await http2("/query-stream", { sql: print })).text()).toMatch(lines);
    expect(await (await send("/query", { ksql: "PRINT fruit;" })).lines(1)).toEqual([""]);
  });

  test("has the same limit as push queries", async () => {
    const { send } = await testServer(FRUIT, { "ksql.max.push.queries": "1" });
    const start = () => send("/query-stream", { sql: "PRINT fruit;" });
    const first = await start();
    expect(await (await start()).json()).toMatchObject({ error_code: 40003 });
    first.abort();
    await expect.poll(async () => (await start()).status).toBe(200);
  });

  test("is refused where ksqlDB refuses it", async () => {
    const { send, http2 } = await testServer(FRUIT);
    expect((await http2("/query", { ksql: print })).status).toBe(405);
    expect((await send("/query-stream", { sql: print }, { accept: V1 })).status).toBe(406);
    expect(await (await send("/query", { ksql: "PRINT frut;" })).json()).toMatchObject({ error_code: 40001 });
  });
});

describe("WebSocket", () => {
  const open = (url: string, request: unknown) =>
    new WebSocket(`${url.replace("http", "ws")}/ws/query?request=${encodeURIComponent(JSON.stringify(request))}`);
  async function conversation(url: string, request: unknown) {
    const messages: unknown[] = [];
    const socket = open(url, request).on("message", (data) => messages.push(JSON.parse(String(data))));
    const [code, reason] = await once(socket, "close");
    return { messages, code, reason: String(reason) };
  }

  test("gives the fields, each row, and then done", async () => {
    const { url } = await testServer(SOME_FRUIT);
    const ksql = "SELECT qty FROM fruit EMIT CHANGES LIMIT 1;";
    expect(await conversation(url, { ksql, streamsProperties: EARLIEST })).toEqual({
      messages: [
        [{ name: "QTY", schema: { type: "BIGINT", fields: null, memberSchema: null } }],
        { row: { columns: [3] } },
        { error: "done" },
      ],
      code: 1000,
      reason: "done",
    });
    const { messages } = await conversation(url, { ksql: "PRINT fruit FROM BEGINNING LIMIT 1;" });
    expect(messages.slice(2)).toEqual([expect.stringContaining("key: kiwi"), { error: "done" }]);
  });

  test.each([
    [{ ksql: `SELECT * FROM \`${"é".repeat(100)}\`;` }, 1003],
    [[], 1003],
    [{ ksql: PUSH, commandSequenceNumber: 99 }, 1013],
  ])("refuses %j", async (request, expected) => {
    const { url } = await testServer(FRUIT, { "ksql.server.command.response.timeout.ms": "10" });
    const { messages, code, reason } = await conversation(url, request);
    expect(code).toBe(expected);
    expect(messages).toEqual([{ error: expect.stringContaining(reason) }]);
  });

  test("closing it closes the query", async () => {
    const { url, engine } = await testServer(FRUIT);
    const socket = open(url, { ksql: PUSH });
    await once(socket, "message");
    expect(engine.transients.open.size).toBe(1);
    socket.close();
    await expect.poll(() => engine.transients.open.size).toBe(0);
  });
});
