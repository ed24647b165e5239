const MAX_REASONS = 20;

type Compare<Part> = (reader: Part, writer: Part, path: string, walk: PairWalk<Part>) => void;

/** Compares a reader's schema with a writer's, each pair of parts once, so that recursive schemas end. */
export class PairWalk<Part> {
  private readonly seen = new Map<Part, Set<Part>>();
  private readonly pending: [Part, Part, string][] = [];
  private readonly reasons: string[] = [];

  constructor(private readonly compare: Compare<Part>) {}

  visit(reader: Part, writer: Part, path = ""): this {
    const partners = this.seen.get(reader) ?? new Set();
    if (partners.has(writer)) return this;
    this.seen.set(reader, partners.add(writer));
    this.pending.push([reader, writer, path]);
    return this;
  }

  report(path: string, reason: string): void {
    if (this.reasons.length < MAX_REASONS) this.reasons.push(`at ${path || "/"}, ${reason}`);
  }

  /** Compares the pairs given to `visit` and all that they lead to. Gives the first reasons reported. */
  run(): string[] {
    for (const [nextReader, nextWriter, path] of this.pending) this.compare(nextReader, nextWriter, path, this);
    return this.reasons;
  }
}
