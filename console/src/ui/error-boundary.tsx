import { Component, type ReactNode } from "react";
import { Empty } from "./states.tsx";

type State = Readonly<{ error?: Error }>;

/** Keeps the rest of the page usable when a view fails, as on a reply of a shape that it does not expect. */
export class ErrorBoundary extends Component<{ children: ReactNode }, State> {
  override state: State = {};

  static getDerivedStateFromError(error: Error): State {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Empty icon="warning" title="This view cannot be shown">
        <p>{this.state.error.message}</p>
      </Empty>
    );
  }
}
