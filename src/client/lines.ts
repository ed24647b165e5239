/** The lines of a text that arrives in pieces, without their ends. Each piece gives the lines that it completes. */
export async function* linesOf(pieces: AsyncIterable<string>, maxLineLength = Infinity): AsyncGenerator<string[]> {
  let open = "";
  for await (const piece of pieces) {
    const lines = piece.split("\n");
    lines[0] = open + lines[0];
    open = lines.pop() as string;
    if (lines.length > 0) yield lines.map(withoutReturn);
    if (open.length > maxLineLength) throw new RangeError(`a line is longer than ${maxLineLength} characters`);
  }
  if (open) yield [withoutReturn(open)];
}

function withoutReturn(line: string): string {
  return line.endsWith("\r") ? line.slice(0, -1) : line;
}
