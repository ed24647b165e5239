import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { hrefOf } from "../state/route.ts";
import { IconButton } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { StateBadge } from "../ui/states.tsx";
import { type FlowNode, type Graph, NODE_HEIGHT_PX, NODE_WIDTH_PX, type Point, place, shapeOf } from "./graph.ts";

const ZOOM_STEP = 1.25;
const [LEAST_ZOOM, MOST_ZOOM] = [0.1, 2];
/** Unasked, the graph shrinks no further than this, so that it stays legible. */
const LEAST_AUTOMATIC_ZOOM = 0.85;

/** Leaves the bottom of one node and enters the top of the next, by way of the bends that avoid others. */
function pathOf(from: Point, to: Point, route: readonly Point[]): string {
  const offset = (Math.sign(to.y - from.y) * NODE_HEIGHT_PX) / 2;
  const points = [{ x: from.x, y: from.y + offset }, ...route.slice(2, -2), { x: to.x, y: to.y - offset }];
  const curves = points.slice(1).map(({ x, y }, at) => {
    const middle = (points[at].y + y) / 2;
    return `C${points[at].x} ${middle} ${x} ${middle - 6} ${x} ${y - 6}v6`;
  });
  return `M${points[0].x} ${points[0].y}${curves.join("")}`;
}

/** Waits for the details panel to take its room, and for the zoom to follow. */
function reveal(card: HTMLElement | null): void {
  setTimeout(() => card?.scrollIntoView({ block: "nearest", inline: "nearest" }), 100);
}

function Card({ node, centre, isSelected }: { node: FlowNode; centre: Point; isSelected: boolean }): ReactNode {
  const { id, view, name, note, state, warning } = node;
  const box = {
    left: centre.x - NODE_WIDTH_PX / 2,
    top: centre.y - NODE_HEIGHT_PX / 2,
    width: NODE_WIDTH_PX,
    height: NODE_HEIGHT_PX,
  };
  return (
    <a
      ref={isSelected ? reveal : undefined}
      className={`node ${view}`}
      style={box}
      href={hrefOf("flow", id)}
      title={name}
      aria-current={isSelected}
    >
      <Icon name={view} />
      <strong>{name}</strong>
      <small>
        {state && <StateBadge state={state} />}
        <span>{note}</span>
      </small>
      {warning && <em>{warning}</em>}
    </a>
  );
}

export function Canvas({ graph, selectedId }: { graph: Graph; selectedId?: string }): ReactNode {
  const shape = shapeOf(graph);
  const { width, height, centres, routes } = useMemo(() => place(shape), [shape]);
  const scroller = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState({ width, height });
  const [chosenZoom, setZoom] = useState<number>();
  const fittingZoom = Math.min(1, (room.width - 1) / width, (room.height - 1) / height);
  const zoom = chosenZoom ?? Math.max(LEAST_AUTOMATIC_ZOOM, fittingZoom);
  const centreOf = (id: string): Point => centres.get(id) as Point;
  // Tab then follows the data, from top to bottom.
  const nodes = graph.nodes.toSorted((left, right) => centreOf(left.id).y - centreOf(right.id).y);

  useEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setRoom(contentRect));
    observer.observe(scroller.current?.parentElement as HTMLElement);
    return () => observer.disconnect();
  }, []);

  return (
    <div className="flow">
      <div
        ref={scroller}
        className="flow-scroller"
        onPointerMove={({ buttons, currentTarget, movementX, movementY }) =>
          buttons === 1 && currentTarget.scrollBy(-movementX, -movementY)
        }
      >
        <nav className="flow-canvas" aria-label="Pipeline" style={{ width, height, zoom }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0 0 8 4 0 8z" />
            </marker>
            {graph.edges.map(({ from, to, isFlowing }, at) => (
              <path
                key={`${from} ${to}`}
                className={isFlowing ? "edge flowing" : "edge"}
                d={pathOf(centreOf(from), centreOf(to), routes[at])}
                markerEnd="url(#arrow)"
              />
            ))}
          </svg>
          {nodes.map((node) => (
            <Card key={node.id} node={node} centre={centreOf(node.id)} isSelected={node.id === selectedId} />
          ))}
        </nav>
      </div>
      <div className="zoom">
        <IconButton icon="subtract" label="Zoom out" onClick={() => setZoom(Math.max(LEAST_ZOOM, zoom / ZOOM_STEP))} />
        <IconButton icon="add" label="Zoom in" onClick={() => setZoom(Math.min(MOST_ZOOM, zoom * ZOOM_STEP))} />
        <IconButton icon="fit" label="Fit to the window" onClick={() => setZoom(fittingZoom)} />
      </div>
    </div>
  );
}
