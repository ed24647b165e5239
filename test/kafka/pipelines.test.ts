import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Freshet } from "../../src/index.ts";
import { partitionOf } from "../../src/log/partitioner.ts";
import { readRecords } from "../../src/log/records.ts";
import { execute } from "../support/http.ts";
import { openTestKafkaLog, sharedKafka } from "../support/kafka.ts";
import { installPackage } from "../support/package.ts";
import { startServer } from "../support/server.ts";

const PATIENTLY = { timeout: 90_000, interval: 200 };

test("the installed examples rekey an Avro topic, and deduplicate through kill -9, a lost disk and a handover", async () => {
  const project = await installPackage();
  onTestFinished(project.remove);
  const start = async (port = 1) => {
    const properties = {
      "bootstrap.servers": sharedKafka().bootstrapServers,
      "ksql.service.id": "pipelines_",
      "ksql.advertised.listener": `http://127.0.0.1:${port}`,
      "ksql.extension.dir": join(project.directory, "extensions"),
      "freshet.schema.registry.built.in": "true",
      "num.stream.threads": "1",
    };
    const server = await startServer({ main: project.bin, properties });
    onTestFinished(() => server.stop());
    const freshet = await Freshet.connect(server.url);
    onTestFinished(() => freshet.close());
    const notices = async () =>
      (await freshet.query("SELECT * FROM notices")).map(({ DEVICE, REPEATS }) => `${DEVICE} ${REPEATS}`).sort();
    return { server, freshet, notices };
  };

  const first = await start();
  await first.freshet.execute(readFileSync(join(project.directory, "schema.sql"), "utf8"));
  const films = [1, 2, 3, 4, 5, 6];
  await first.freshet.insert(
    "RATINGS",
    films.map((film) => ({ film, stars: film / 2 })),
  );
  const rekeyed = () => first.freshet.query("SELECT * FROM ratings_by_film ORDER BY film");
  await expect.poll(rekeyed, PATIENTLY).toEqual(films.map((film) => ({ FILM: film, STARS: film / 2 })));
  const log = await openTestKafkaLog();
  const topic = "RATINGS_BY_FILM";
  const written = [];
  for (const [partition, { end }] of (await log.offsets(topic)).entries()) {
    for await (const { key, value } of readRecords(log, { topic, partition }, { from: 0, to: end })) {
      // After the magic byte, the schema's id and the union's branch comes an Avro double.
      expect([partitionOf(key, 4, 2), value[0], value.readDoubleLE(6)]).toEqual([partition, 0, key.readInt32BE() / 2]);
      written.push(key.readInt32BE());
    }
  }
  expect(written.sort()).toEqual(films);

  const [fan, pump] = [
    { device: "fan", message: "hot", mute_ms: 10_000 },
    { device: "pump", message: "dry", mute_ms: 3_600_000 },
  ];
  await first.freshet.insert("ALARMS", [fan, pump, fan, pump, fan]);
  await expect.poll(first.notices, PATIENTLY).toEqual(["fan 0", "pump 0"]);
  await first.server.stop("SIGKILL");

  const second = await start();
  await expect.poll(second.notices, PATIENTLY).toEqual(["fan 0", "fan 2", "pump 0"]);
  await second.server.stop("SIGKILL");

  // The fan's timer has fired for good, so its alarm is new again. The pump's is still muted.
  const third = await start();
  await third.freshet.insert("ALARMS", [pump, fan]);
  await third.freshet.query("SELECT * FROM notices", { waitForWrites: true });
  expect(await third.notices()).toEqual(["fan 0", "fan 0", "fan 2", "pump 0"]);

  // A second server takes one task with its state, and then the other.
  const valves = [..."abcdefghij"].map((letter) => `valve-${letter}`);
  expect(new Set(valves.map((name) => partitionOf(Buffer.from(name), name.length, 2))).size).toBe(2);
  const alarms = valves.map((device) => ({ ...pump, device }));
  await third.freshet.insert("ALARMS", alarms);
  const other = await start(2);
  const sharing = async () => {
    const [{ queries }] = await execute(other.server.url, "SHOW QUERIES;");
    return queries.find(({ sinks }) => sinks.includes("NOTICES")).freshet.servers;
  };
  await expect.poll(sharing, PATIENTLY).toMatchObject([{ tasks: 1 }, { tasks: 1 }]);
  await other.freshet.insert("ALARMS", alarms);
  await third.server.stop();
  await other.freshet.insert("ALARMS", alarms);
  await other.freshet.query("SELECT * FROM notices", { waitForWrites: true });
  expect((await other.notices()).filter((notice) => notice.startsWith("valve"))).toEqual(
    valves.map((name) => `${name} 0`),
  );
}, 480_000);
