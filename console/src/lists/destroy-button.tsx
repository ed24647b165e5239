import { type ReactNode, useState } from "react";
import { useServer } from "../api/server.ts";
import { announce } from "../state/store.ts";
import { Button } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { SqlText } from "../ui/sql-text.tsx";

type Props = Readonly<{ verb: string; name: string; sql: string; children: ReactNode; onDone(): void }>;

/** Asks first, and shows the statement that it would run. `children` say what would be lost. */
export function DestroyButton({ verb, name, sql, children, onDone }: Props): ReactNode {
  const server = useServer();
  const [isAsking, setIsAsking] = useState(false);
  async function destroy(): Promise<void> {
    await server.change(sql);
    announce(`${name} is gone.`);
    onDone();
  }
  return (
    <>
      <Button icon="remove" onClick={() => setIsAsking(true)}>
        {verb}
      </Button>
      {isAsking && (
        <Dialog
          title={`${verb} ${name}?`}
          verb={verb}
          tone="danger"
          onSubmit={destroy}
          onClose={() => setIsAsking(false)}
        >
          {children}
          <SqlText sql={sql} />
        </Dialog>
      )}
    </>
  );
}
