import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { hashPassword } from "../../src/server/access/passwords.ts";
import type { RunningServer } from "../support/server.ts";
import { declare, eventually, startSmallServer, useConsole } from "./fixture.ts";
import { Console } from "./support.ts";

const LOGIN = { username: "ada", password: "tide-table-77" };
const directory = mkdtempSync(join(tmpdir(), "freshet-console-"));
let other: RunningServer;

function startOther(listen?: string) {
  const properties = {
    "authentication.method": "BASIC",
    "freshet.authentication.users.file": join(directory, "users"),
  };
  return startSmallServer({ properties, listen, dataDirectory: join(directory, "data") });
}

const world = useConsole(undefined, async () => {
  writeFileSync(join(directory, "users"), `ada: ${await hashPassword(LOGIN.password)},admin\n`);
  other = await startOther();
  const properties = {
    "freshet.console.server.other.url": other.url,
    "freshet.console.server.other.user": LOGIN.username,
    "freshet.console.server.other.password": LOGIN.password,
    "freshet.console.server.locked.url": other.url,
  };
  return { properties };
});

afterAll(async () => {
  await other?.stop();
  rmSync(directory, { recursive: true });
});

test("a first visit lands in the console, and one click gives a live chart and a pipeline", async () => {
  const { ui, server } = world;
  expect(server.output()).toContain(`${server.url}/console`);
  await ui.page.goto(server.url);
  await ui.click("Start the sample pipeline");
  await ui.page.getByRole("img", { name: "Line chart of Dee, Spey, Tay, Tweed" }).waitFor();
  const before = await ui.status();
  await eventually(async () => (await ui.status())[1]).not.toBe(before[1]);
  await ui.page.getByRole("link", { name: "Flow" }).press("Enter");
  await eventually(() => ui.page.locator(".node strong").allTextContents()).toEqual([
    "SAMPLE_GAUGES",
    "sample_readings",
    "READINGS",
    expect.stringContaining("CTAS_RIVER_FLOW"),
    "RIVER_FLOW",
  ]);
  await ui.visit("editor");
  await ui.run("DROP CONNECTOR sample_gauges;");
  await ui.sees("Connector dropped");
});

test("follows the system's theme until the user picks one", async () => {
  const { ui } = world;
  const scheme = () => ui.page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  await ui.visit("topics");
  await ui.page.emulateMedia({ colorScheme: "dark" });
  await eventually(scheme).toBe("dark");
  await ui.click("Switch between light and dark");
  await ui.page.reload();
  expect(await scheme()).toBe("light");
});

test("lets the page run no inline script and parse no text as markup", async () => {
  const { ui, server } = world;
  await ui.visit("editor");
  const policy = (await fetch(`${server.url}/console`)).headers.get("content-security-policy");
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(policy).not.toContain("unsafe");
  await expect(ui.page.evaluate(() => Object.assign(document.body, { innerHTML: "<b>x</b>" }))).rejects.toThrow(
    "TrustedHTML",
  );
  await eventually(async () => ui.faults.splice(0)).toHaveLength(1);
});

test("serves only its own files, and relays only to named servers, whose passwords it keeps", async () => {
  const { url } = world.server;
  const post = (path: string, ksql: string) => fetch(url + path, { method: "POST", body: JSON.stringify({ ksql }) });
  for (const path of ["..%2Fcli%2Fmain.js", "assets/none.js", "servers/unknown/info", "servers/other/status"])
    expect((await fetch(`${url}/console/${path}`)).status, path).toBe(404);
  expect((await post("/console/servers/other/ksql/terminate", "")).status).toBe(404);
  expect((await post("/console/servers/locked/ksql", "SHOW STREAMS;")).status).toBe(502);
  expect(await (await fetch(`${url}/console/servers`)).json()).toEqual(["local", "other", "locked"]);
  expect(await (await post("/ksql", "SHOW PROPERTIES;")).text()).not.toContain(LOGIN.password);
  expect(world.server.output()).not.toContain(LOGIN.password);
  await expect(startSmallServer({ properties: { "freshet.console.server.a.ulr": "x" } })).rejects.toThrow(
    "must end in NAME.url",
  );
});

test("is behind the server's login", async () => {
  expect((await fetch(`${other.url}/console/`)).status).toBe(401);
  const ui = await Console.open(world.browser, other.url, { httpCredentials: LOGIN });
  await ui.visit("editor");
  await ui.run("SELECT * FROM ksql_processing_log;");
  await ui.sees("No rows");
  await ui.page.context().close();
});

test("gives each server its own editor, and says when one is out of reach", async () => {
  const { ui } = world;
  const choose = (name: string) => ui.page.getByLabel("Server", { exact: true }).selectOption(name);
  await ui.visit("editor");
  await ui.write("-- local notes");
  await choose("other");
  await ui.sees("Nothing is flowing yet");
  await ui.run(
    `${declare("STREAM", "far", "n BIGINT")} SELECT * FROM far EMIT CHANGES; INSERT INTO far VALUES (9007199254740993);`,
  );
  await eventually(ui.cells).toEqual([["9007199254740993"]]);
  await choose("local");
  await eventually(() => ui.editor.textContent()).toBe("-- local notes");
  await choose("locked");
  await ui.sees("refused the login");
  await choose("other");
  await eventually(ui.status).toContain("Live");

  const pushes = async () =>
    (
      await ui.page.request.post(`${world.server.url}/console/servers/other/ksql`, { data: { ksql: "SHOW QUERIES;" } })
    ).text();
  expect(await pushes()).toContain("PUSH");
  await ui.click("Stop");
  await eventually(pushes).not.toContain("PUSH");

  await ui.run("SELECT n FROM far EMIT CHANGES;");
  await other.stop("SIGKILL");
  await eventually(ui.status).toContain("Failed");
  await ui.sees("Disconnected.");
  await ui.page.getByRole("link", { name: "Streams" }).click();
  await ui.page.reload();
  await ui.sees("Could not load streams");
  other = await startOther(new URL(other.url).host);
  await eventually(() => ui.column(0, "Streams")).toContain("FAR");
  await ui.page.getByText("Disconnected.").waitFor({ state: "hidden" });
});
