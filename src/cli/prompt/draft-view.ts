import type { WriteStream } from "node:tty";
import { KEYWORDS } from "../../sql/keywords.ts";
import { nextToken, type Token } from "../../sql/lexer.ts";
import { graphemesOf, visible, widthOf } from "../output/text.ts";
import type { Draft } from "./draft.ts";

export const PROMPT = "freshet> ";
const CONTINUATION = "      -> ";
const [PLAIN, BOLD, GREEN, CYAN] = ["\x1b[0m", "\x1b[0;1m", "\x1b[0;32m", "\x1b[0;36m"];
const KEYWORD_SET = new Set(KEYWORDS);

function colourOf({ kind, key }: Token): string {
  if (kind === "string" || kind === "unclosed") return GREEN;
  return kind === "number" ? CYAN : KEYWORD_SET.has(key) ? BOLD : PLAIN;
}

type Layout = Readonly<{ rows: string[]; cursorRow: number; cursorColumn: number }>;

/** Breaks rows itself, short of the last column, where terminals differ in when they wrap. */
function layOut({ text, cursor }: Draft, prompt: string, width: number, hasColours: boolean): Layout {
  const rows = [prompt];
  let [offset, column, colour] = [0, widthOf(prompt), PLAIN];
  let [cursorRow, cursorColumn] = [0, column];
  let token = nextToken(text, 0);
  const startRow = (lead: string): void => {
    if (colour !== PLAIN) rows[rows.length - 1] += PLAIN;
    rows.push(lead);
    [column, colour] = [lead.length, PLAIN];
  };
  for (const grapheme of [...graphemesOf(text), ""]) {
    const shown = grapheme === "\n" ? "" : grapheme === "\t" ? "  " : visible(grapheme);
    if (column + widthOf(shown) >= width) startRow("");
    if (offset <= cursor) [cursorRow, cursorColumn] = [rows.length - 1, column];
    if (offset >= token.end && token.kind !== "end") token = nextToken(text, token.end);
    const wanted = hasColours && offset >= token.start && offset < token.end ? colourOf(token) : PLAIN;
    rows[rows.length - 1] += (wanted === colour ? "" : wanted) + shown;
    [offset, column, colour] = [offset + grapheme.length, column + widthOf(shown), wanted];
    if (grapheme === "\n") startRow(CONTINUATION);
  }
  return { rows, cursorRow, cursorColumn };
}

/** Draws the draft over its previous drawing. */
export class DraftView {
  private rowsAboveCursor = 0;

  constructor(private readonly output: WriteStream) {}

  /** Of a draft taller than the terminal, only the rows up to the cursor's are shown. */
  draw(draft: Draft, prompt = PROMPT): void {
    const { rows, cursorRow, cursorColumn } = this.layOut(draft, prompt);
    const height = this.output.rows || 24;
    const top = Math.max(0, cursorRow - height + 1);
    const shown = rows.slice(top, top + height);
    const toCursor = `${move(shown.length - 1 - (cursorRow - top), "A")}\r${move(cursorColumn, "C")}`;
    this.output.write(this.erasing() + shown.join("\n") + toCursor);
    this.rowsAboveCursor = cursorRow - top;
  }

  /** Leaves the whole draft on the screen, with `below` under it. The next drawing starts after them. */
  leave(draft: Draft, below: readonly string[] = []): void {
    this.output.write(`${this.erasing()}${[...this.layOut(draft, PROMPT).rows, ...below].join("\n")}\n`);
    this.rowsAboveCursor = 0;
  }

  clearScreen(): void {
    this.output.write("\x1b[H\x1b[2J");
    this.rowsAboveCursor = 0;
  }

  get width(): number {
    return this.output.columns || 80;
  }

  private layOut(draft: Draft, prompt: string): Layout {
    return layOut(draft, prompt, this.width, this.output.hasColors());
  }

  private erasing(): string {
    return `${move(this.rowsAboveCursor, "A")}\r\x1b[J`;
  }
}

function move(cells: number, direction: "A" | "C"): string {
  return cells > 0 ? `\x1b[${cells}${direction}` : "";
}
