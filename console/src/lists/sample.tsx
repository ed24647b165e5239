import { type ReactNode, useEffect, useState } from "react";
import { literalBody } from "../api/request.ts";
import { useServer } from "../api/server.ts";
import { Result } from "../results/result.ts";
import { ResultGrid } from "../results/result-grid.tsx";
import { Failure, NoRows } from "../results/result-view.tsx";
import { useStore } from "../state/store.ts";
import { Section } from "../ui/panel.tsx";

export const SAMPLE_ROWS = 20;

/** Lets a user step through a list by keyboard without starting a query on each row. */
const START_DELAY_MS = 250;

/** The rows of a query that runs for as long as it is shown. */
export function Sample({ kind, sql }: { kind: "pull" | "print"; sql: string }): ReactNode {
  const server = useServer();
  const [result] = useState(() => new Result(kind, sql, sql));
  const progress = useStore(result.progress);
  useEffect(() => {
    const timer = setTimeout(() => result.open(server.name, literalBody(result.sql)), START_DELAY_MS);
    return () => {
      clearTimeout(timer);
      result.end("stopped");
    };
  }, [server, result]);
  return (
    <Section title="Sample records">
      <Failure progress={progress} />
      {!progress.error && (
        <div className="sample">
          {progress.changes.length > 0 ? (
            <ResultGrid columns={progress.columns} rows={progress.changes} />
          ) : (
            <NoRows result={result} progress={progress} />
          )}
        </div>
      )}
    </Section>
  );
}
