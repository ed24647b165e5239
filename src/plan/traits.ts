/** What planning and running must know of each kind of node. A new kind fails to compile until it has an entry here. */

import type { ColumnUse } from "../formats/format.ts";
import { firstEqualColumns } from "./arguments.ts";
import type { Expr } from "./expr.ts";
import { joinColumns } from "./foreign-key.ts";
import { asValues, everyUse, type Needs, needsAll, usesFor } from "./needs.ts";
import { inputsOf, type JoinNode, keyWidth, type NodeOfKind, type NumberedNode, type PlanNode } from "./nodes.ts";
import { mayPassThroughKeys } from "./steady-columns.ts";
import { exprsOfCall } from "./window-calls.ts";

type Traits<Node> = Readonly<{
  /** The expressions that it evaluates. It is volatile if one of them is. */
  exprs(node: Node): readonly Expr[];
  /** What it asks of each input, given what its consumer asks of it. */
  needs(node: Node, needs: Needs): Needs[];
  /** Whether each key has at most one row at a time. `input`: if that is so of its inputs. */
  isKeyUnique(node: Node): boolean | "input";
  /**
   * For windowed rows: how far event time goes past a window's end before its rows stop changing, and what is kept of
   * them can expire. `input`: as far as for its inputs.
   */
  settlesAfterMs(node: Node): number | undefined | "input";
  /**
   * The slots of its stores by name. A name that stands for a series, such as one store a call, has the slot of the
   * first. Slots are stored with each plan, so a change here affects only new queries.
   */
  stores: Readonly<Record<string, number>>;
  /** Whether a result is wrong without the stream's earlier events. */
  needsHistory: boolean;
  /** Whether it holds output back until event time has passed, so that the last of it needs an idle timeout. */
  holdsRowsBack(node: Node): boolean;
  /** Whether it may pass on only the last of a row's changes, where its consumer cannot tell. */
  mayMerge(node: Node): boolean;
}>;

const PLAIN = {
  exprs: (): Expr[] => [],
  isKeyUnique: () => "input" as const,
  settlesAfterMs: () => "input" as const,
  stores: {},
  needsHistory: false,
  holdsRowsBack: () => false,
  mayMerge: () => false,
};

const JOIN = { ...PLAIN, exprs: ({ condition }: JoinNode): Expr[] => (condition ? [condition] : []) };

const skipping = ({ columns }: PlanNode): ColumnUse[] => everyUse(columns.length, "skip");

/** What a join reads of its joined row: the left row, the right row and then the key. */
export function joinedUses(node: JoinNode, needs: Needs): ColumnUse[] {
  return usesFor(needs.carried ?? needs.row, JOIN.exprs(node));
}

function joinNeeds(
  node: JoinNode,
  needs: Needs,
  uses = asValues(joinedUses(node, needs)),
): [left: Needs, right: Needs] {
  const rightAt = joinColumns(node).left.length;
  const { isLookup, everyVersion, inOrder } = needs;
  // Which versions a join of tables goes through depends on the order in which its sides change.
  const demands = { isLookup, everyVersion, inOrder: inOrder || (everyVersion && node.isTable) };
  return [
    { ...needsAll(node.left), ...demands, row: uses.slice(0, rightAt) },
    { ...needsAll(node.right), ...demands, row: uses.slice(rightAt, rightAt + node.right.columns.length) },
  ];
}

/** Of the old key, a rekey reads only what it keeps. */
function rekeyNeeds({ input, keys, isTable }: NodeOfKind<"rekey">, needs: Needs): Needs {
  const uses = isTable ? everyUse(needs.key.length, "value") : needs.key;
  const kept = uses.slice(keys.length);
  const key = [...everyUse(keyWidth(input) - kept.length, "skip"), ...kept];
  return { ...needs, key, row: usesFor(needs.row, keys, uses), before: needs.before || isTable };
}

/** For a consumer that copies a stream's text out of the record's bytes by itself, if it keeps the row at all. */
function asSpans(uses: readonly ColumnUse[], { isTable, columns }: PlanNode): ColumnUse[] {
  const isText = (index: number): boolean => !isTable && columns[index].type.kind === "STRING";
  return asValues(uses).map((use, index) => (use === "value" && isText(index) ? "span" : use));
}

function exchangeNeeds(node: NodeOfKind<"exchange">, needs: Needs): Needs {
  return { ...needs, key: everyUse(needs.key.length, "value"), row: asSpans(needs.row, node), isLookup: false };
}

function aggregateNeeds(node: NodeOfKind<"aggregate">, { isLookup, everyVersion }: Needs): Needs {
  // A group that is emptied stays, so it shows each key that a row has ever had.
  const everyKey = node.keepsEmptyGroups && node.input.isTable && node.keyTypes.length > 0;
  const showsVersions = everyVersion && node.emit === "changes";
  return {
    key: needsAll(node.input).key,
    row: firstEqualColumns(node).map((first, index) => (first === index ? "value" : "skip")),
    before: node.input.isTable,
    isLookup: isLookup && !node.grouping,
    everyKey,
    everyVersion: showsVersions || (everyKey && mayPassThroughKeys(node.input)),
    inOrder: node.dependsOnOrder || showsVersions,
  };
}

/** A commit writes a partition's changed leaders whole, so there may be only so many. */
const MAX_LEADERS = 100;

/** Whether a ranking of a stream keeps just a list of each partition's first rows. */
export const keepsLeaders = ({ isTable, numbersRows, limit = 0, keyFrom, settles }: NodeOfKind<"over">): boolean =>
  isTable && numbersRows === true && limit >= 1 && limit <= MAX_LEADERS && !keyFrom && !settles;

function overNeeds(node: NodeOfKind<"over" | "streamOver">, needs: Needs): Needs[] {
  const { input, by, calls } = node;
  const passed = asValues(needs.row.slice(0, input.columns.length));
  const takesSpans = node.kind === "over" && keepsLeaders(node);
  const row = usesFor(takesSpans ? asSpans(passed, input) : passed, calls.flatMap(exprsOfCall));
  for (const { column } of by) row[column] = "value";
  const { everyVersion } = needs;
  return [{ ...needsAll(input), row, before: input.isTable, everyVersion, inOrder: everyVersion }];
}

const OVER = {
  ...PLAIN,
  exprs: ({ calls }: NodeOfKind<"over" | "streamOver">) => calls.flatMap(exprsOfCall),
  needs: overNeeds,
  needsHistory: true,
};

/** The first of three stores for a TTL, beyond the slots of any aggregate's calls. */
const IDLE_SLOT = 2 ** 16;

const TRAITS = {
  scan: {
    ...PLAIN,
    needs: () => [],
    isKeyUnique: ({ isTable, isSnapshot }) => isTable || isSnapshot === true,
    settlesAfterMs: ({ settlesAfterMs }) => settlesAfterMs,
  },
  inlined: {
    ...PLAIN,
    needs: ({ input }, needs) => [
      { ...needs, key: needsAll(input).key, row: asValues(needs.row.slice(-input.columns.length)) },
    ],
  },
  remember: {
    ...PLAIN,
    // Over a scan it keeps whole rows, since CREATE OR REPLACE may come to need a column that is not used now.
    needs: (node, needs) => {
      const all = needsAll(node);
      return [
        { ...needs, key: all.key, row: node.input.kind === "scan" ? all.row : asValues(needs.row), before: false },
      ];
    },
    settlesAfterMs: ({ ttlMs }) => (ttlMs === undefined ? "input" : undefined),
    stores: { idle: IDLE_SLOT, rows: 0, expiry: 1, truncations: 3, backlog: 4 },
  },
  filter: {
    ...PLAIN,
    exprs: ({ predicate }) => [predicate],
    needs: ({ predicate, isTable }, needs) => [
      { ...needs, row: usesFor(needs.row, [predicate]), before: needs.before || isTable },
    ],
  },
  project: {
    ...PLAIN,
    exprs: ({ exprs }) => exprs,
    needs: ({ input, exprs }, needs) => [{ ...needs, row: usesFor(skipping(input), exprs, needs.row) }],
  },
  explode: {
    ...PLAIN,
    exprs: ({ calls }) => calls,
    needs: ({ input, calls }, needs) => [{ ...needs, row: usesFor(needs.row.slice(0, input.columns.length), calls) }],
    isKeyUnique: () => false,
  },
  rekey: {
    ...PLAIN,
    exprs: ({ keys }) => keys,
    needs: (node, needs) => [rekeyNeeds(node, needs)],
    isKeyUnique: ({ keepsIdentity }) => (keepsIdentity ? "input" : false),
  },
  toStream: {
    ...PLAIN,
    needs: (_node, needs) => [{ ...needs, before: false, everyVersion: true }],
    // A pull query's aggregate gives each group once.
    isKeyUnique: ({ input }) => input.kind === "aggregate" && input.emit === "atEnd",
  },
  union: {
    ...PLAIN,
    needs: ({ inputs, isTable }, needs) =>
      inputs.map((input) =>
        isTable ? { ...needs, key: everyUse(keyWidth(input), "skip"), row: asValues(needs.row), before: true } : needs,
      ),
    isKeyUnique: () => false,
  },
  identify: {
    ...PLAIN,
    needs: ({ input, isByAllColumns }, needs) => {
      const { key, row } = needsAll(input);
      return [{ ...needs, key, row: isByAllColumns ? row : asValues(needs.row.slice(0, -1)), before: input.isTable }];
    },
    isKeyUnique: () => true,
    stores: { counts: 0 },
    needsHistory: true,
  },
  exchange: { ...PLAIN, needs: (node, needs) => [exchangeNeeds(node, needs)], stores: { waiting: 0 } },
  aggregate: {
    exprs: ({ calls }) => calls.flatMap(({ call, filter }) => (filter ? [call, filter] : [call])),
    needs: (node, needs) => [aggregateNeeds(node, needs)],
    isKeyUnique: () => true,
    settlesAfterMs: ({ grouping }) =>
      grouping && grouping.graceMs + (grouping.kind === "session" ? grouping.gapMs + 1 : 0),
    // Sessions have timers and litter, and hopping windows may have panes and backs in their place.
    stores: { groups: 0, clock: 1, timers: 2, litter: 3, panes: 2, backs: 3, calls: 4, idle: IDLE_SLOT },
    holdsRowsBack: ({ emit }) => emit === "final",
    mayMerge: ({ emit }) => emit === "changes",
    needsHistory: true,
  },
  streamJoin: {
    ...JOIN,
    // Its rows are kept as bytes, so text goes there straight from the record's.
    needs: (node, needs) => joinNeeds(node, { ...needs, isLookup: false }, joinedUses(node, needs)),
    isKeyUnique: () => false,
    stores: { rows: 0, clock: 2, timers: 4, backlog: 5 },
    holdsRowsBack: ({ type }) => type !== "INNER",
    needsHistory: true,
  },
  lookupJoin: {
    ...JOIN,
    needs: (node, needs) => {
      const [left, right] = joinNeeds(node, needs);
      // An event that does not wait is only passed on, so its text can stay in the record's bytes.
      const row = node.graceMs === undefined ? joinedUses(node, needs).slice(0, left.row.length) : left.row;
      return [
        { ...left, row },
        { ...right, isLookup: true, everyVersion: true, inOrder: false },
      ];
    },
    isKeyUnique: () => false,
    stores: { latest: 0, history: 1, timers: 2, clock: 3, marks: 4, waiting: 5, expiry: 7 },
    holdsRowsBack: ({ graceMs }) => graceMs !== undefined,
  },
  tableJoin: { ...JOIN, needs: joinNeeds, stores: { rows: 0, expiry: 2 }, needsHistory: true },
  join: {
    ...JOIN,
    // Events are kept as bytes, so their text goes there straight from the record's.
    needs: (node, needs) => joinNeeds(node, needs, node.isTable ? undefined : joinedUses(node, needs)),
    isKeyUnique: ({ isTable }) => isTable,
    stores: { rows: 0, backlog: 2, expiry: 3, runs: 6 },
    needsHistory: true,
  },
  indexJoin: {
    ...JOIN,
    needs: (node, needs) => {
      const [left, right] = joinNeeds(node, needs);
      return [left, { ...right, isLookup: true, everyVersion: true, inOrder: false }];
    },
    isKeyUnique: () => false,
    stores: { latest: 0, history: 1, timers: 2, clock: 3, marks: 4, index: 5, deletions: 6, backlog: 7 },
  },
  values: {
    ...PLAIN,
    exprs: ({ rows }) => rows.flat(),
    needs: () => [],
    isKeyUnique: ({ isTable }) => isTable,
    stores: { done: 0 },
  },
  subscribe: {
    ...PLAIN,
    exprs: ({ foreignKey }) => foreignKey,
    needs: ({ input, foreignKey }, { carried, ...needs }) => [
      { ...needs, key: needsAll(input).key, row: usesFor(carried ?? needsAll(input).row, foreignKey) },
    ],
    isKeyUnique: () => false,
    stores: { foreignKeys: 0, version: 1 },
  },
  foreignJoin: {
    ...JOIN,
    needs: (node, needs) => {
      const [left, right] = joinNeeds(node, needs);
      return [{ ...left, row: needsAll(node.left).row, carried: left.row }, right];
    },
    stores: { subscribers: 0, rows: 1, stale: 2 },
    mayMerge: () => true,
    needsHistory: true,
  },
  latestVersion: {
    ...PLAIN,
    needs: ({ input }, needs) => [
      { ...needs, ...needsAll(input), carried: asValues(needs.row), inOrder: needs.inOrder || needs.everyVersion },
    ],
    isKeyUnique: () => true,
    stores: { results: 0, timers: 1, clock: 2 },
  },
  process: {
    ...PLAIN,
    needs: ({ input }) => [{ ...needsAll(input), everyVersion: true }],
    isKeyUnique: () => false,
    stores: { clock: 0, streamTimers: 1, wallTimers: 2, user: 3, backlog: 1023 },
    needsHistory: true,
  },
  boundedJoin: {
    ...JOIN,
    needs: joinNeeds,
    isKeyUnique: () => false,
    stores: { firsts: 0, others: 1, backlog: 2 },
    needsHistory: true,
  },
  over: {
    ...OVER,
    isKeyUnique: () => true,
    // A change to one window can move the rows of any other in its partition.
    settlesAfterMs: ({ settles }) => settles && "input",
    // A short top N of a stream has only leaders.
    stores: { rows: 0, shown: 1, marks: 2, values: 3, backlog: 4, expiry: 5, leaders: 0, idle: IDLE_SLOT },
    mayMerge: () => true,
  },
  streamOver: {
    ...OVER,
    // It puts the rows in order itself.
    needs: (node, needs) => overNeeds(node, { ...needs, everyVersion: false }),
    isKeyUnique: () => false,
    stores: { rows: 0, timers: 1, progress: 2, arrivals: 3, clock: 4, idle: IDLE_SLOT },
    holdsRowsBack: () => true,
  },
  windows: {
    ...PLAIN,
    exprs: ({ time }) => [time],
    needs: ({ input, time }, needs) => {
      const row = usesFor(needs.row.slice(0, input.columns.length), [time]);
      return [{ ...needs, key: needs.key.slice(needs.key.length - keyWidth(input)), row, before: input.isTable }];
    },
    isKeyUnique: ({ isTable }) => isTable && "input",
  },
  temporalFilter: {
    ...PLAIN,
    exprs: ({ from, until }) => [...from, ...until],
    needs: ({ input, from, until }, needs) => {
      const key = everyUse(keyWidth(input), input.isTable ? "value" : "skip");
      return [{ ...needs, key, row: usesFor(asValues(needs.row), [...from, ...until]), before: false }];
    },
    isKeyUnique: () => true,
    settlesAfterMs: () => undefined,
    stores: { rows: 0, timers: 1, arrivals: 2 },
    needsHistory: true,
  },
  sort: {
    ...PLAIN,
    needs: ({ by }, needs) => {
      const row = asValues(needs.row);
      for (const { column } of by) row[column] = "value";
      return [{ key: asValues(needs.key), row, before: false }];
    },
    // Its runs are in a scratch file. The store stays empty, and marks the node as one that keeps state.
    stores: { runs: 0 },
    needsHistory: true,
  },
} satisfies { [Kind in PlanNode["kind"]]: Traits<NodeOfKind<Kind>> };

export type StoreName<Node extends NumberedNode> = keyof (typeof TRAITS)[Node["kind"]]["stores"] & string;

export function traitsOf(node: PlanNode): Traits<PlanNode> {
  return TRAITS[node.kind] as Traits<PlanNode>;
}

export function inputNeeds(node: PlanNode, needs: Needs): Needs[] {
  return traitsOf(node).needs(node, needs);
}

export function isNumbered(node: PlanNode): node is NumberedNode {
  return Object.keys(traitsOf(node).stores).length > 0;
}

/** An exchange has a store only if its layout says that it is ordered. */
export const keepsState = (node: PlanNode): boolean => isNumbered(node) && node.kind !== "exchange";

export const needsHistory = (node: PlanNode): boolean => traitsOf(node).needsHistory;

export const holdsRowsBack = (node: PlanNode): boolean => traitsOf(node).holdsRowsBack(node);

export function hasUniqueKey(node: PlanNode): boolean {
  const isUnique = traitsOf(node).isKeyUnique(node);
  return isUnique === "input" ? inputsOf(node).every(hasUniqueKey) : isUnique;
}

/** Undefined if the rows have no window, or may change for ever. */
export function settlesAfterMs(node: PlanNode): number | undefined {
  const own = node.window && traitsOf(node).settlesAfterMs(node);
  if (own !== "input") return own;
  const inputs = inputsOf(node).map(settlesAfterMs);
  return inputs.every((ms) => ms !== undefined) ? Math.max(...inputs) : undefined;
}

/** Each scan under `node`, with what is asked of it if `needs` is asked of `node`. */
export function scanNeeds(node: PlanNode, needs: Needs): [NodeOfKind<"scan">, Needs][] {
  if (node.kind === "scan") return [[node, needs]];
  const reads = inputNeeds(node, needs);
  return inputsOf(node).flatMap((input, index) => scanNeeds(input, reads[index]));
}
