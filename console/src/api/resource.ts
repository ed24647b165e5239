import { useEffect } from "react";
import { Store, useStore } from "../state/store.ts";

/** After a failure, `data` is what was last read. */
export type Loaded<Data> = Readonly<{ data?: Data; error?: Error; isLoading: boolean }>;

/** Something read from a server, and read again at intervals for as long as a visible page shows it. */
export class Resource<Data> extends Store<Loaded<Data>> {
  private watchers = 0;
  private timer: number | undefined;
  private latestRead = 0;

  constructor(
    private readonly read: (previous: Data | undefined) => Promise<Data>,
    private readonly intervalMs: number,
  ) {
    super({ isLoading: true });
  }

  get isWatched(): boolean {
    return this.watchers > 0;
  }

  async refresh(): Promise<void> {
    clearTimeout(this.timer);
    const thisRead = ++this.latestRead;
    const outcome = await this.read(this.value.data).then(
      (data) => ({ data, error: undefined }),
      (error: Error) => ({ error }),
    );
    if (thisRead !== this.latestRead) return;
    this.patch({ ...outcome, isLoading: false });
    this.schedule();
  }

  private schedule(): void {
    if (!this.isWatched) return;
    this.timer = window.setTimeout(() => (document.hidden ? this.schedule() : this.refresh()), this.intervalMs);
  }

  watch(): () => void {
    if (this.watchers++ === 0) void this.refresh();
    return () => {
      if (--this.watchers === 0) clearTimeout(this.timer);
    };
  }
}

export function useResource<Data>(resource: Resource<Data>): Loaded<Data> {
  useEffect(() => resource.watch(), [resource]);
  return useStore(resource);
}
