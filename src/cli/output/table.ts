import { truncate, visible, widthOf, wrap } from "./text.ts";

export type TableColumn = Readonly<{ title: string; alignsRight?: boolean; expectedWidth?: number }>;

export type TableStyle = Readonly<{
  /** Infinite when the output is no terminal. */
  screenWidth: number;
  /** 0 fits each column to its contents. */
  columnWidth: number;
  /** Whether a long cell goes on in further lines, or is cut short. */
  wraps: boolean;
}>;

const SEPARATOR = " | ";
/** If columns would get narrower than this, each row is shown as a list instead. */
const NARROWEST_COLUMN = 8;
/** Off a terminal, a longer cell sticks out, so that it does not pad every other row to its length. */
const WIDEST_PADDING = 120;

/** Narrows the widest columns first. Undefined if they cannot fit. */
function fit(wanted: readonly number[], screenWidth: number): number[] | undefined {
  const room = screenWidth - 1 - SEPARATOR.length * (wanted.length - 1);
  for (let cap = Math.min(room, Math.max(NARROWEST_COLUMN, ...wanted)); cap >= NARROWEST_COLUMN; cap--) {
    const widths = wanted.map((width) => Math.min(width, cap));
    if (widths.reduce((sum, width) => sum + width, 0) <= room) return widths;
  }
  return undefined;
}

/** Lays out rows that arrive in batches. On a terminal, the header is repeated when later rows need other widths. */
export class Table {
  private readonly titles: string[];
  private readonly wanted: number[];
  private shownWidths: number[] | undefined;
  private rowCount = 0;

  constructor(
    private readonly columns: readonly TableColumn[],
    private readonly style: () => TableStyle,
  ) {
    this.titles = columns.map(({ title }) => visible(title));
    this.wanted = columns.map(({ expectedWidth = 1 }, index) => Math.max(expectedWidth, widthOf(this.titles[index])));
  }

  /** The lines for these rows, after the header if it is due. */
  lines(rawRows: readonly (readonly string[])[]): string[] {
    const rows = rawRows.map((row) => row.map(visible));
    const style = this.style();
    const widths = this.widthsFor(rows, style);
    if (!widths) {
      this.shownWidths = undefined;
      return rows.flatMap((row) => this.listed(row, style));
    }
    const isHeaderDue = !this.shownWidths || (style.screenWidth < Infinity && `${widths}` !== `${this.shownWidths}`);
    const rule = `-${widths.map((width) => "-".repeat(width)).join("-+-")}`;
    const header = isHeaderDue
      ? [...(this.shownWidths ? [""] : []), ...this.ruled(this.titles, widths, style), rule]
      : [];
    this.shownWidths = widths;
    this.rowCount += rows.length;
    return header.concat(rows.flatMap((row) => this.ruled(row, widths, style)));
  }

  private widthsFor(rows: readonly string[][], { screenWidth, columnWidth }: TableStyle): number[] | undefined {
    const { wanted } = this;
    if (columnWidth > 0) return wanted.map(() => columnWidth);
    for (const row of rows) {
      for (const [index, cell] of row.entries()) {
        const width = widthOf(cell);
        // Growing by a third spares a new header for each further character.
        if (width > wanted[index])
          wanted[index] = this.shownWidths ? Math.max(width, Math.ceil(wanted[index] * 1.3)) : width;
      }
    }
    return screenWidth < Infinity ? fit(wanted, screenWidth) : wanted.map((width) => Math.min(width, WIDEST_PADDING));
  }

  private ruled(row: readonly string[], widths: readonly number[], style: TableStyle): string[] {
    const isBounded = style.screenWidth < Infinity || style.columnWidth > 0;
    const cells = row.map((cell, index) => (isBounded ? cellLines(cell, widths[index], style) : [cell]));
    const height = cells.reduce((most, { length }) => Math.max(most, length), 1);
    return Array.from({ length: height }, (_, line) => {
      const padded = cells.map((lines, index) => {
        const text = lines[line] ?? "";
        const padding = " ".repeat(Math.max(0, widths[index] - widthOf(text)));
        return this.columns[index].alignsRight ? padding + text : text + padding;
      });
      return ` ${padded.join(SEPARATOR)}`.trimEnd();
    });
  }

  private listed(row: readonly string[], style: TableStyle): string[] {
    const titleWidth = Math.min(Math.max(...this.titles.map(widthOf)), Math.floor(style.screenWidth / 2));
    const valueWidth = Math.max(2, style.screenWidth - titleWidth - SEPARATOR.length - 1);
    const fields = row.flatMap((cell, index) =>
      cellLines(cell, valueWidth, style).map((text, line) => {
        const title = line === 0 ? truncate(this.titles[index], titleWidth) : "";
        return ` ${title}${" ".repeat(Math.max(0, titleWidth - widthOf(title)))}${SEPARATOR}${text}`.trimEnd();
      }),
    );
    return [`-[ row ${++this.rowCount} ]`.padEnd(Math.min(style.screenWidth, titleWidth + 16), "-"), ...fields];
  }
}

function cellLines(cell: string, width: number, { wraps }: TableStyle): string[] {
  return wraps ? wrap(cell, width) : [truncate(cell, width)];
}
