/** Cuts a text that arrives in pieces into lines, without their ends. */
export class LineSplitter {
  private open = "";

  /** Of the line that has begun and not ended. */
  get openLength(): number {
    return this.open.length;
  }

  /** The lines that this piece completes. */
  read(piece: string): string[] {
    const lines = piece.split("\n");
    lines[0] = this.open + lines[0];
    this.open = lines.pop() as string;
    return lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
  }

  end(): string[] {
    return this.open ? this.read("\n") : [];
  }
}

export async function* linesOf(pieces: AsyncIterable<string>): AsyncGenerator<string[]> {
  const splitter = new LineSplitter();
  for await (const piece of pieces) {
    const lines = splitter.read(piece);
    if (lines.length > 0) yield lines;
  }
  yield splitter.end();
}
