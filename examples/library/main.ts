/** With a server's URL as its argument this connects to it; without, it runs the engine in this process. */
import { readFileSync } from "node:fs";
import { Freshet, sql } from "freshet";
import type { Catalog } from "./catalog.ts";

const [url] = process.argv.slice(2);
const freshet = url ? await Freshet.connect(url) : await Freshet.open({ extensionDir: "extensions" });
try {
  await freshet.execute(readFileSync("schema.sql", "utf8"));

  const signal = AbortSignal.timeout(60_000);
  const notices = await freshet.subscribe<Catalog["NOTICES"]>("SELECT * FROM notices EMIT CHANGES", { signal });
  const alarm = { DEVICE: "fan", MESSAGE: "too hot", MUTE_MS: 200 };
  await freshet.insert("ALARMS", [alarm, alarm, alarm]);
  for await (const { row } of notices) {
    console.log(`${row.DEVICE}: ${row.MESSAGE}, repeated ${row.REPEATS} times`);
    if (row.REPEATS) break;
  }

  const film = 7;
  await freshet.insert(
    "RATINGS",
    [2, 4.5, 3].map((stars) => ({ film, stars })),
  );
  const query = sql`SELECT * FROM films WHERE film = ${film}`;
  for (const { VOTES, SPREAD } of await freshet.query<Catalog["FILMS"]>(query, { waitForWrites: true }))
    console.log(`${VOTES} votes, ${SPREAD} stars apart`);
} finally {
  await freshet.close();
}
