/** Each example makes what it needs, so it runs as it is, alone or again. */
export type Example = Readonly<{ title: string; summary: string; sql: string }>;

const READINGS = `CREATE STREAM IF NOT EXISTS demo_readings (gauge STRING KEY, level DOUBLE)
  WITH (KAFKA_TOPIC = 'demo_readings', VALUE_FORMAT = 'JSON', PARTITIONS = 1);`;

const INSERTS = `INSERT INTO demo_readings VALUES ('weir', 1.4);
INSERT INTO demo_readings VALUES ('bridge', 2.9);
INSERT INTO demo_readings VALUES ('weir', 3.2);`;

export const EXAMPLES: readonly Example[] = [
  {
    title: "Create, insert and read",
    summary: "A stream, three rows and a pull query",
    sql: `${READINGS}\n${INSERTS}\nSELECT * FROM demo_readings;`,
  },
  {
    title: "Watch a stream",
    summary: "A push query with a filter and a function",
    sql: `${READINGS}
SELECT UCASE(gauge) AS gauge, level FROM demo_readings WHERE level > 2 EMIT CHANGES;
${INSERTS}`,
  },
  {
    title: "Keep a table up to date",
    summary: "A persistent query that aggregates",
    sql: `${READINGS}
CREATE TABLE IF NOT EXISTS demo_peaks AS
  SELECT gauge, MAX(level) AS peak, COUNT(*) AS readings FROM demo_readings GROUP BY gauge;
SELECT * FROM demo_peaks EMIT CHANGES;
${INSERTS}`,
  },
  {
    title: "Group by time",
    summary: "An average for each minute",
    sql: `${READINGS}
SELECT gauge, WINDOWSTART, AVG(level) AS level
  FROM demo_readings WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY gauge EMIT CHANGES;
${INSERTS}`,
  },
  {
    title: "Join a stream to a table",
    summary: "Each reading with its gauge's river",
    sql: `${READINGS}
CREATE TABLE IF NOT EXISTS demo_gauges (gauge STRING PRIMARY KEY, river STRING)
  WITH (KAFKA_TOPIC = 'demo_gauges', VALUE_FORMAT = 'JSON', PARTITIONS = 1);
INSERT INTO demo_gauges VALUES ('weir', 'Tweed');
INSERT INTO demo_gauges VALUES ('bridge', 'Spey');
SELECT r.gauge AS gauge, g.river, r.level
  FROM demo_readings r JOIN demo_gauges g ON r.gauge = g.gauge EMIT CHANGES;
${INSERTS}`,
  },
  {
    title: "Look around",
    summary: "SHOW, DESCRIBE and EXPLAIN",
    sql: `${READINGS}
SHOW STREAMS;
SHOW QUERIES;
DESCRIBE demo_readings;
EXPLAIN SELECT gauge, COUNT(*) FROM demo_readings GROUP BY gauge EMIT CHANGES;
-- With a query's id: PAUSE id; RESUME id; TERMINATE id;
-- To clean up: DROP STREAM name DELETE TOPIC;`,
  },
];
