import type { ReactNode } from "react";
import { isActive, type Result } from "../results/result.ts";
import { ResultView } from "../results/result-view.tsx";
import { useStore } from "../state/store.ts";
import { Button, IconButton } from "../ui/controls.tsx";
import { Empty } from "../ui/states.tsx";
import { SampleOffer } from "./sample-pipeline.tsx";
import type { Workspace } from "./workspace.ts";

export const MODIFIER = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";

type Props = Readonly<{ workspace: Workspace; result: Result }>;

function Tab({ workspace, result, isShown }: Props & { isShown: boolean }): ReactNode {
  const progress = useStore(result.progress);
  const tone = progress.error ? "bad" : isActive(progress) ? "good" : "";
  return (
    <div className="result-tab">
      <button
        type="button"
        className="tab"
        title={result.title}
        aria-pressed={isShown}
        onClick={() => workspace.results.patch({ shown: result })}
      >
        {tone && <span className={`badge ${tone}`} role="img" aria-label={progress.error ? "Failed" : "Running"} />}
        <span>{result.title}</span>
      </button>
      <IconButton icon="close" label="Close result" onClick={() => workspace.close((each) => each === result)} />
    </div>
  );
}

function StopButton({ workspace, result }: Props): ReactNode {
  if (!isActive(useStore(result.progress))) return null;
  const isHoldingUpScript = !result.isLive || result.progress.value.phase === "starting";
  return (
    <Button icon="stop" onClick={() => (isHoldingUpScript ? workspace.run.value?.abort() : result.end("stopped"))}>
      Stop
    </Button>
  );
}

export function ResultTabs({ workspace }: { workspace: Workspace }): ReactNode {
  const { all, shown } = useStore(workspace.results);
  if (!shown) {
    return (
      <SampleOffer>
        <Empty icon="tables" title="Results appear here">
          <p>
            <kbd>{MODIFIER}</kbd> <kbd>Enter</kbd> runs the selection, or the statement at the cursor. Add{" "}
            <kbd>Shift</kbd> to run everything.
          </p>
        </Empty>
      </SampleOffer>
    );
  }
  return (
    <>
      <div className="bar tabs">
        <div className="result-tabs">
          {all.map((result) => (
            <Tab key={result.id} workspace={workspace} result={result} isShown={result === shown} />
          ))}
        </div>
        <StopButton workspace={workspace} result={shown} />
      </div>
      <ResultView key={shown.id} result={shown} />
    </>
  );
}
