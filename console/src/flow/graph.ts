/** What feeds what, and where each node goes. */
import { graphlib, layout } from "@dagrejs/dagre";
import type { Source } from "../api/entities.ts";
import type { Query } from "../api/query-status.ts";
import { type Connector, isProcessingLog } from "../api/server.ts";
import { viewOfSource } from "../lists/links.tsx";
import type { View } from "../state/route.ts";
import { capitalized, compactNumber, rateText } from "../ui/format.ts";

export const NODE_WIDTH_PX = 236;
export const NODE_HEIGHT_PX = 52;

export type FlowNode = Readonly<{
  id: string;
  view: View;
  name: string;
  note: string;
  state?: string;
  warning?: string;
}>;

export type Edge = Readonly<{ from: string; to: string; isFlowing?: boolean }>;

export type Graph = Readonly<{ nodes: readonly FlowNode[]; edges: readonly Edge[] }>;

export type Point = Readonly<{ x: number; y: number }>;

export type Placement = Readonly<{ width: number; height: number; centres: Map<string, Point>; routes: Point[][] }>;

const idOf = (view: View, name: string): string => `${view}:${name}`;

const node = (view: View, name: string, note: string): FlowNode => ({ id: idOf(view, name), view, name, note });

function queryNode({ id, status, recordsPerSecond, lag, dropped }: Query): FlowNode {
  const note = `${rateText(recordsPerSecond)} · lag ${lag === undefined ? "–" : compactNumber(lag)}`;
  return {
    ...node("queries", id, note),
    state: status,
    warning: dropped ? `${compactNumber(dropped)} dropped` : undefined,
  };
}

/** The topic that a query writes is drawn only if something else uses it, since its stream or table stands for it. */
export function graphOf(
  allSources: readonly Source[],
  queries: readonly Query[],
  connectors: readonly Connector[],
): Graph {
  const read = new Set(queries.flatMap((query) => query.sources));
  const derived = new Set(
    queries.filter(({ statementText }) => !/^\s*INSERT/i.test(statementText)).flatMap(({ sinks }) => sinks),
  );
  const sources = allSources.filter((source) => !isProcessingLog(source) || read.has(source.name));
  const sourceIds = new Map(sources.map((source) => [source.name, idOf(viewOfSource(source), source.name)]));
  const topics = new Set([
    ...sources.filter(({ name }) => !derived.has(name)).map(({ topic }) => topic),
    ...connectors.flatMap((connector) => connector.topics ?? []),
  ]);
  const nodes = [
    ...connectors.map(({ name, type, state }) => ({
      ...node("connectors", name, `${capitalized(type)} connector`),
      state,
    })),
    ...[...topics].map((topic) => node("topics", topic, "Topic")),
    ...sources.map((source) =>
      node(viewOfSource(source), source.name, `${capitalized(source.type)} · ${source.valueFormat}`),
    ),
    ...queries.map(queryNode),
  ];

  const edges: Edge[] = [];
  const link = (ends: [string | undefined, string | undefined], isReversed: boolean, isFlowing = false): void => {
    const [from, to] = isReversed ? ends.toReversed() : ends;
    if (from && to) edges.push({ from, to, isFlowing });
  };
  for (const { name, type, topics: own = [] } of connectors) {
    for (const topic of own) link([idOf("connectors", name), idOf("topics", topic)], type.toUpperCase() === "SINK");
  }
  for (const { name, topic } of sources) {
    if (topics.has(topic)) link([idOf("topics", topic), sourceIds.get(name)], derived.has(name));
  }
  for (const { id, sources: inputs, sinks, recordsPerSecond = 0 } of queries) {
    for (const input of inputs) link([sourceIds.get(input), idOf("queries", id)], false, recordsPerSecond > 0);
    for (const sink of sinks) link([idOf("queries", id), sourceIds.get(sink)], false, recordsPerSecond > 0);
  }
  return { nodes, edges };
}

/** Changes only when nodes or edges come or go, so that live figures never move anything. */
export function shapeOf({ nodes, edges }: Graph): string {
  return JSON.stringify([nodes.map(({ id }) => id), edges.map(({ from, to }) => [from, to])]);
}

/** `routes` are in the order of the edges. */
export function place(shape: string): Placement {
  const [ids, edges]: [string[], [string, string][]] = JSON.parse(shape);
  const graph = new graphlib.Graph().setGraph({ nodesep: 28, ranksep: 44, marginx: 28, marginy: 28 });
  for (const id of ids) graph.setNode(id, { width: NODE_WIDTH_PX, height: NODE_HEIGHT_PX });
  for (const [from, to] of edges) graph.setEdge(from, to, {});
  if (ids.length > 0) layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centres = new Map(ids.map((id): [string, Point] => [id, graph.node(id)]));
  return { width, height, centres, routes: edges.map(([from, to]) => graph.edge(from, to).points) };
}
