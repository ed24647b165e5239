import { openSearchPanel } from "@codemirror/search";
import { type ReactNode, useMemo, useState } from "react";
import { useStore } from "../state/store.ts";
import { arranged, indentedJson } from "../ui/cells.ts";
import { CodeView } from "../ui/code-view.tsx";
import { Button, CopyButton, IconButton, Segmented } from "../ui/controls.tsx";
import { FilterBox, patternOf } from "../ui/filter.tsx";
import { counted, wholeNumber } from "../ui/format.ts";
import { Empty, Notice, Waiting } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { isCategory, usualChart } from "./chart-data.ts";
import { chime } from "./chime.ts";
import { type Display, isActive, type Progress, type Result } from "./result.ts";
import { ResultGrid, RowPanel } from "./result-grid.tsx";
import { Exports, KeyPicker, StatusLine } from "./result-tools.tsx";
import { MAX_ROWS, type Row } from "./row-buffer.ts";

export function NoRows({ result, progress }: { result: Result; progress: Progress }): ReactNode {
  if (progress.error) return null;
  if (!isActive(progress)) return <Empty icon="tables" title="No rows" />;
  return <Waiting>{result.isLive && progress.phase === "running" ? "Waiting for rows…" : "Running…"}</Waiting>;
}

export function Failure({ progress: { error, phase, columns } }: { progress: Progress }): ReactNode {
  if (phase === "capped") {
    return (
      <Notice tone="warn">
        This query has more rows, and was stopped at the first {wholeNumber(MAX_ROWS)}. Narrow it with WHERE to see the
        others.
      </Notice>
    );
  }
  if (!error) return null;
  const wasCutOff = error.body.error_code === undefined && columns.length > 0;
  return (
    <Notice tone="bad">
      <pre>{wasCutOff ? "The connection was lost, so the query has stopped." : error.message}</pre>
    </Notice>
  );
}

function LiveTools({ result, progress, display }: { result: Result; progress: Progress; display: Display }): ReactNode {
  function showRows(rows: Display["rows"]): void {
    if (!progress.keyColumns) result.keyBy([Math.max(0, progress.columns.findIndex(isCategory))]);
    result.display.patch({ rows });
  }
  function toggleSound(): void {
    if (!display.hasSound) chime();
    result.display.patch({ hasSound: !display.hasSound });
  }
  return (
    <>
      <Segmented label="Rows to show" options={["Changes", "Latest"]} value={display.rows} onChange={showRows} />
      {display.rows === "Latest" && <KeyPicker result={result} progress={progress} />}
      {isActive(progress) && (
        <IconButton icon="sound" label="Sound on new rows" aria-pressed={display.hasSound} onClick={toggleSound} />
      )}
    </>
  );
}

export function ResultView({ result }: { result: Result }): ReactNode {
  const progress = useStore(result.progress);
  const display = useStore(result.display);
  const [selected, setSelected] = useState<Row>();
  /** Rows hold still while the user reads one or has scrolled down. */
  const [held, setHeld] = useState<Progress>();
  const [followCount, setFollowCount] = useState(0);
  const { columns, reply, keyColumns } = progress;
  const { filter, sort, view } = display;

  const showsChanges = display.rows === "Changes";
  const canHold = result.isLive && showsChanges && view !== "Chart";
  const shown = (canHold && held) || progress;
  const kept = showsChanges ? shown.changes : shown.latest;
  const matching = useMemo(() => arranged(kept, patternOf(filter)), [kept, filter]);
  const rows = useMemo(
    () => arranged(result.isLive ? matching.toReversed() : matching, undefined, sort),
    [matching, sort, result],
  );
  const chart = display.chart ?? usualChart(columns, result.isLive && showsChanges, keyColumns);
  const replyText = useMemo(
    () => (view === "JSON" && reply !== undefined ? indentedJson(reply) : undefined),
    [view, reply],
  );

  const hold = (): void => setHeld(held ?? (canHold ? progress : undefined));
  function follow(): void {
    setHeld(undefined);
    setSelected(undefined);
    setFollowCount(followCount + 1);
  }

  function body(): ReactNode {
    if (replyText) return <CodeView label="Reply" text={replyText} onReady={openSearchPanel} />;
    if (kept.length === 0) return <NoRows result={result} progress={progress} />;
    if (rows.length === 0) return <Empty icon="search" title="No row matches the filter" />;
    if (view === "Chart" && chart) {
      return (
        <Chart
          columns={columns}
          rows={matching}
          isLive={result.isLive}
          choice={chart}
          onChange={(choice) => result.display.patch({ chart: choice })}
        />
      );
    }
    return (
      <>
        <ResultGrid
          key={followCount}
          columns={columns}
          rows={rows}
          asJson={view === "JSON"}
          sort={sort}
          selectedId={selected?.id}
          onSort={(next) => result.display.patch({ sort: next })}
          onScrollDown={hold}
          onSelect={(row) => {
            setSelected(row);
            if (row) hold();
          }}
        />
        {selected && (
          <RowPanel
            columns={columns}
            row={kept.find(({ id }) => id === selected.id) ?? selected}
            onClose={() => setSelected(undefined)}
          />
        )}
      </>
    );
  }

  return (
    <div className="result">
      {(columns.length > 0 || reply !== undefined) && (
        <div className="bar">
          <Segmented
            label="View"
            options={chart ? ["Table", "JSON", "Chart"] : ["Table", "JSON"]}
            value={view}
            onChange={(next) => result.display.patch({ view: next })}
          />
          {!replyText && (
            <FilterBox
              label="Filter rows"
              filter={filter}
              onChange={(next) => result.display.patch({ filter: next })}
            />
          )}
          {result.isLive && <LiveTools result={result} progress={progress} display={display} />}
          {shown !== progress && progress.received > shown.received && (
            <Button tone="primary" icon="up" onClick={follow}>
              {counted(progress.received - shown.received, "new row")}
            </Button>
          )}
          <span className="spacer" />
          {replyText ? (
            <CopyButton label="Copy reply" text={() => replyText} />
          ) : (
            <Exports columns={columns} rows={rows} copiesJson={view === "JSON"} />
          )}
        </div>
      )}
      <Failure progress={progress} />
      <div className="result-body">{body()}</div>
      <StatusLine
        result={result}
        progress={{ ...progress, received: shown.received }}
        shown={rows.length}
        kept={kept.length}
      />
    </div>
  );
}
