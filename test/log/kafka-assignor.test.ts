import fc from "fast-check";
import { expect, test } from "vitest";
import { assignTasks, type Candidate } from "../../src/log/kafka/assignor.ts";

const taskList = (count: number) => Array.from({ length: count }, (_, index) => `t${index}`);
const serverOf = (serverId: string, workers: number, stored: string[] = []): Candidate[] =>
  Array.from({ length: workers }, (_, workerIndex) => ({
    serverId,
    workerIndex,
    running: [],
    stored,
    isSettled: true,
  }));
const gap = (counts: number[]) => Math.max(...counts) - Math.min(...counts);
const after = (assignment: Map<Candidate, string[]>) =>
  [...assignment].map(([member, running]) => ({ ...member, running }));
const tasksOn = (members: Candidate[], serverId: string) =>
  members.flatMap((member) => (member.serverId === serverId ? member.running : [])).sort();

/** Any group at all, with claims that overlap or name tasks that are gone. */
const groups = fc
  .record({
    groupId: fc.string(),
    tasks: fc.nat(30).map(taskList),
    servers: fc.array(
      fc.record({
        stored: fc.subarray(taskList(32)),
        workers: fc.array(fc.record({ running: fc.subarray(taskList(32)), isSettled: fc.boolean() }), {
          minLength: 1,
          maxLength: 4,
        }),
      }),
      { minLength: 1, maxLength: 5 },
    ),
  })
  .map(({ groupId, tasks, servers }) => {
    const members = servers.flatMap(({ stored, workers }, server) =>
      workers.map((worker, workerIndex) => ({ ...worker, stored, workerIndex, serverId: `s${server}` })),
    );
    const assign = (candidates: Candidate[]) => after(assignTasks(groupId, tasks, candidates));
    const settled = assign(members).map((member) => ({ ...member, isSettled: true }));
    return { tasks, assign, settled, serverIds: servers.map((_, server) => `s${server}`) };
  });

const forAllGroups = (check: (group: typeof groups extends fc.Arbitrary<infer G> ? G : never) => void) =>
  fc.assert(
    fc.property(groups, (group) => void check(group)),
    { seed: 7, numRuns: 300 },
  );

test("gives out every task once, evenly among servers and then among workers", () => {
  forAllGroups(({ tasks, settled, serverIds }) => {
    expect(settled.flatMap(({ running }) => running).sort()).toEqual(tasks.toSorted());
    expect(gap(serverIds.map((id) => tasksOn(settled, id).length))).toBeLessThanOrEqual(1);
    for (const id of serverIds) {
      const workers = settled.filter(({ serverId }) => serverId === id);
      expect(gap(workers.map(({ running }) => running.length))).toBeLessThanOrEqual(1);
    }
  });
});

test("moves nothing when nothing has changed", () => {
  forAllGroups(({ assign, settled }) => expect(assign(settled)).toEqual(settled));
});

test("moves to a new server only what balance demands", () => {
  forAllGroups(({ tasks, assign, settled, serverIds }) => {
    const next = assign([...settled, ...serverOf("new", 2)]);
    expect(tasksOn(next, "new")).toHaveLength(Math.floor(tasks.length / (serverIds.length + 1)));
    for (const id of serverIds) expect(tasksOn(settled, id)).toEqual(expect.arrayContaining(tasksOn(next, id)));
  });
});

test("moves only the tasks of a server that leaves", () => {
  forAllGroups(({ assign, settled, serverIds }) => {
    fc.pre(serverIds.length > 1);
    const next = assign(settled.filter(({ serverId }) => serverId !== "s0"));
    for (const id of serverIds.slice(1))
      expect(tasksOn(next, id)).toEqual(expect.arrayContaining(tasksOn(settled, id)));
  });
});

test("returns tasks to their state when the whole cluster restarts", () => {
  forAllGroups(({ assign, settled, serverIds }) => {
    const restarted = settled.map((member) => ({ ...member, running: [], stored: tasksOn(settled, member.serverId) }));
    for (const id of serverIds) expect(tasksOn(assign(restarted), id)).toEqual(tasksOn(settled, id));
  });
});

test("spreads single-task queries over servers and workers, whoever joined first", () => {
  const members = [...serverOf("a", 2), ...serverOf("b", 2)].map((member) => ({ ...member, isSettled: false }));
  members[0].running = ["t0"];
  const loads = members.map(() => 0);
  for (let query = 0; query < 400; query++) {
    const assignment = assignTasks(`query-${query}`, ["t0"], members);
    loads[members.findIndex((member) => assignment.get(member)?.length)]++;
  }
  expect(Math.min(...loads)).toBeGreaterThan(70);
});
