import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "./controls.tsx";
import { Notice } from "./states.tsx";
import { ServerTag } from "./view-title.tsx";

type Action = Readonly<{ isBusy: boolean; error?: Error; run(work: () => Promise<void>): Promise<void> }>;

/** Tracks work that a button starts. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  async function run(work: () => Promise<void>): Promise<void> {
    setState({ isBusy: true });
    await work().then(
      () => setState({ isBusy: false }),
      (error: Error) => setState({ isBusy: false, error }),
    );
  }
  return { ...state, run };
}

type Props = Readonly<{
  title: string;
  verb: string;
  tone: "primary" | "danger";
  isIncomplete?: boolean;
  children: ReactNode;
  /** If it fails, the dialog stays open and shows why. */
  onSubmit(): Promise<void>;
  onClose(): void;
}>;

export function Dialog({ title, verb, tone, isIncomplete, children, onSubmit, onClose }: Props): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const { isBusy, error, run } = useAction();
  const close = (): void => dialog.current?.close();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} className={tone} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void run(() => onSubmit().then(close));
        }}
      >
        <h2>
          {title} <ServerTag />
        </h2>
        {children}
        {error && (
          <Notice tone="bad">
            <pre>{error.message}</pre>
          </Notice>
        )}
        <footer>
          <Button onClick={close}>Cancel</Button>
          <Button type="submit" tone={tone} disabled={isBusy || isIncomplete}>
            {verb}
          </Button>
        </footer>
      </form>
    </dialog>
  );
}
