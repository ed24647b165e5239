/** What a load that stopped early says: why, exactly what was stored, and how to go on. */
import { counted, visible } from "../output/text.ts";
import { InputError } from "./rows.ts";
import type { Uploader } from "./uploader.ts";

function causeOf(failure: unknown): string {
  if (!(failure instanceof InputError)) return (failure as Error).message;
  const { line, column } = failure.place;
  return `line ${line}${column === undefined ? "" : `, column ${column}`}: ${failure.message}`;
}

export function failureReport(
  failure: unknown,
  input: string,
  target: string,
  skip: number,
  uploader: Uploader,
): string {
  const { stored, firstLine, lastLine, inDoubt } = uploader;
  const done = skip + stored;
  const lines = [`${input}: ${causeOf(failure)}`];
  if (stored > 0) {
    lines.push(
      `Stored ${counted(stored, "row")} in ${target}: rows ${skip + 1} to ${done}, starting on lines ${firstLine} to ${lastLine}.`,
    );
  } else if (inDoubt.length === 0) lines.push("Nothing was stored.");
  if (inDoubt.length > 0) {
    const [first, last] = [inDoubt[0].line, inDoubt.at(-1)?.line];
    lines.push(
      `Rows ${done + 1} to ${done + inDoubt.length}, starting on lines ${first} to ${last}, were sent and may be stored, some or all. No later row is.`,
      `To go on, run again with --skip ${done}, which may store those twice.`,
    );
  } else {
    const canSkip = failure instanceof InputError && failure.isInRow;
    if (done > 0) lines.push(`To go on from there, run again with --skip ${done}.`);
    if (canSkip) lines.push(`To leave the bad row out, run again with --skip ${done + 1}.`);
  }
  return lines.map(visible).join("\n");
}
