/** The least that a test needs to talk to a running server. */
async function post(url: string, body: string) {
  const response = await fetch(url, { method: "POST", body });
  const text = await response.text();
  if (!response.ok) throw new Error(`${response.status} from ${url}: ${text}`);
  return text;
}

export async function execute(url: string, ksql: string) {
  return JSON.parse(await post(`${url}/ksql`, JSON.stringify({ ksql })));
}

/** The rows of a pull query that sees all earlier writes. */
export async function pull(url: string, sql: string) {
  const properties = { "freshet.query.wait.for.writes": true, "freshet.query.wait.timeout.ms": 120_000 };
  const [, ...rows] = (await post(`${url}/query-stream`, JSON.stringify({ sql, properties }))).trimEnd().split("\n");
  return rows.map((row) => JSON.parse(row));
}

export async function insert(url: string, source: string, rows: readonly object[]) {
  await post(`${url}/freshet/rows/${source}`, rows.map((row) => JSON.stringify(row)).join("\n"));
}
