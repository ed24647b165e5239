import { type ReactNode, useEffect, useState } from "react";
import { endpointOf, request } from "../api/request.ts";
import { useStore } from "../state/store.ts";
import { Button } from "../ui/controls.tsx";
import { Facts, Section } from "../ui/panel.tsx";
import { Notice } from "../ui/states.tsx";
import { DEFAULT_PROPERTIES, parseProperties } from "./properties.ts";
import type { Workspace } from "./workspace.ts";

const CHECK_DELAY_MS = 300;

/** Only the server knows which names and values it takes, so it is sent a statement that does nothing. */
async function check(server: string, text: string): Promise<void> {
  const streamsProperties = Object.fromEntries(parseProperties(text));
  await request(endpointOf(server, "ksql"), { ksql: "SHOW VARIABLES;", streamsProperties });
}

export function PropertiesPane({ workspace }: { workspace: Workspace }): ReactNode {
  const text = useStore(workspace.properties);
  const variables = useStore(workspace.variables);
  const [verdict, setVerdict] = useState<{ text: string; problem?: string }>();

  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const problem = await check(workspace.server.name, text).then(
        () => undefined,
        (error: Error) => error.message,
      );
      if (isCurrent) setVerdict({ text, problem });
    }, CHECK_DELAY_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [workspace, text]);

  function reset(): void {
    workspace.properties.set(DEFAULT_PROPERTIES);
    workspace.variables.set([]);
  }

  return (
    <div className="panel-body">
      <p className="muted">
        Sent with everything that you run here, such as <code>{'{"auto.offset.reset": "earliest"}'}</code>. SET and
        UNSET change them too.
      </p>
      <textarea
        aria-label="Stream properties"
        aria-invalid={verdict?.problem !== undefined}
        rows={4}
        spellCheck={false}
        value={text}
        onChange={({ target }) => workspace.properties.set(target.value)}
      />
      {verdict?.problem && <Notice tone="bad">{verdict.problem}</Notice>}
      <div className="actions">
        {verdict?.text === text && !verdict.problem && <span className="badge good">Valid</span>}
        <span className="spacer" />
        <Button onClick={reset}>Reset</Button>
      </div>
      {variables.length > 0 && (
        <Section title="Variables">
          <Facts facts={variables} />
        </Section>
      )}
    </div>
  );
}
