import type { ReactNode } from "react";
import { useResource } from "../api/resource.ts";
import { useServer } from "../api/server.ts";
import { SampleOffer } from "../editor/sample-pipeline.tsx";
import { Details } from "../lists/details.tsx";
import { go, route } from "../state/route.ts";
import { useStore } from "../state/store.ts";
import { counted, rateText } from "../ui/format.ts";
import { NotLoaded } from "../ui/states.tsx";
import { ViewTitle } from "../ui/view-title.tsx";
import { Canvas } from "./canvas.tsx";
import { graphOf } from "./graph.ts";

export function FlowView(): ReactNode {
  const server = useServer();
  const { item } = useStore(route);
  const sources = useResource(server.sources);
  const queries = useResource(server.queries);
  // A ksqlDB server with no Kafka Connect refuses this, and then has no connectors to draw.
  const connectors = useResource(server.connectors);
  const graph = graphOf(sources.data ?? [], queries.data ?? [], connectors.data ?? []);
  const selected = graph.nodes.find(({ id }) => id === item);
  const rate = queries.data?.reduce((sum, { recordsPerSecond = 0 }) => sum + recordsPerSecond, 0);

  function body(): ReactNode {
    const missing = [sources, queries].find(({ data }) => !data) ?? (connectors.isLoading ? connectors : undefined);
    if (missing) return <NotLoaded loaded={missing} what="the pipeline" onRetry={() => server.refresh()} />;
    return graph.nodes.length === 0 ? <SampleOffer>{null}</SampleOffer> : <Canvas graph={graph} selectedId={item} />;
  }

  return (
    <div className="row">
      <div className="column">
        <header className="bar">
          <ViewTitle>Flow</ViewTitle>
          {queries.data && queries.data.length > 0 && (
            <span className="muted">
              {counted(queries.data.length, "query", "queries")}, reading {rateText(rate)}
            </span>
          )}
        </header>
        {body()}
      </div>
      {selected && <Details view={selected.view} name={selected.name} onClose={() => go("flow")} />}
    </div>
  );
}
