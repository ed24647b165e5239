import { declaration, FreshetServer } from "../engines/freshet.ts";
import type { Input } from "../inputs/input.ts";
import { views } from "../inputs/page-views.ts";
import { InputProducer } from "../inputs/producer.ts";
import { Progress } from "../stopwatch.ts";
import { createTopic, sizeOf, type Trial } from "../testbed.ts";

/** Writes a page view for each of the first `keys` users, and a record to every partition. */
export function writeViews({ log, options }: Trial, topic: string, keys: number): Promise<void> {
  const input: Input = { ...views, row: (index, ...rest) => ({ ...views.row(index, ...rest), key: `user-${index}` }) };
  return new InputProducer(log, input, { records: keys, keys }, topic, options.partitions).writeAll();
}

export async function untilCaughtUp(trial: Trial, server: FreshetServer, topic: string): Promise<void> {
  const [progress, total] = [new Progress(trial), await sizeOf(trial.log, topic)];
  await server.until("catch up", async () => (await progress.committed(topic)) === total);
}

export type UserTable = Readonly<{ server: FreshetServer; topic: string; keys: number }>;

/** A server whose table TOTALS holds ten times `--keys` users, aggregated from `topic`. */
export async function startUserTable(trial: Trial): Promise<UserTable> {
  const keys = 10 * trial.options.keys;
  const topic = await createTopic(trial, `${trial.id}-views`);
  await writeViews(trial, topic, keys);
  const server = await FreshetServer.start(trial);
  await server.execute(`${declaration(views, topic)}
    CREATE TABLE totals WITH (KAFKA_TOPIC='${trial.id}-totals') AS
    SELECT userId, COUNT(*) AS total, SUM(amount) AS amount FROM pageviews GROUP BY userId EMIT CHANGES;`);
  await untilCaughtUp(trial, server, topic);
  return { server, topic, keys };
}
