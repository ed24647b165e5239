/** The text being typed, and the keys that edit it. */
import { graphemesOf } from "../output/text.ts";

export type Draft = Readonly<{ text: string; cursor: number }>;

type Motion = (draft: Draft) => number;

/** More than any character that a reader sees as one. */
const NEARBY = 32;
const WORD_CHARACTER = /[\p{L}\p{M}\d_\ud800-\udfff]/u;

export const draftOf = (text: string): Draft => ({ text, cursor: text.length });

/** Puts `inserted` in the place of what lies between the cursor and `other`. */
export function replaced({ text, cursor }: Draft, inserted: string, other = cursor): Draft {
  const [start, end] = [Math.min(cursor, other), Math.max(cursor, other)];
  return { text: text.slice(0, start) + inserted + text.slice(end), cursor: start + inserted.length };
}

const back: Motion = ({ text, cursor }) =>
  cursor - (graphemesOf(text.slice(Math.max(0, cursor - NEARBY), cursor)).at(-1)?.length ?? 0);
const forward: Motion = ({ text, cursor }) =>
  cursor + (graphemesOf(text.slice(cursor, cursor + NEARBY))[0]?.length ?? 0);
const lineStart: Motion = ({ text, cursor }) => text.slice(0, cursor).lastIndexOf("\n") + 1;
const lineEnd: Motion = ({ text, cursor }) => `${text}\n`.indexOf("\n", cursor);

function byWord(step: 1 | -1): Motion {
  return ({ text, cursor }) => {
    let at = cursor;
    const next = (): string => text.charAt(step > 0 ? at : at - 1);
    while (next() && !WORD_CHARACTER.test(next())) at += step;
    while (WORD_CHARACTER.test(next())) at += step;
    return at;
  };
}

const bind = (bindings: [keys: string, Motion][]): ReadonlyMap<string, Motion> =>
  new Map(bindings.flatMap(([keys, motion]) => keys.split(" ").map((key) => [key, motion])));

export const MOVES = bind([
  ["left ctrl-b", back],
  ["right ctrl-f", forward],
  ["home ctrl-a", lineStart],
  ["end ctrl-e", lineEnd],
  ["ctrl-left alt-left alt-b", byWord(-1)],
  ["ctrl-right alt-right alt-f", byWord(1)],
]);

export const DELETIONS = bind([
  ["backspace", back],
  ["delete ctrl-d", forward],
]);

/** Deletions whose text Ctrl-Y brings back. */
export const CUTS = bind([
  ["ctrl-u", lineStart],
  ["ctrl-k", lineEnd],
  ["ctrl-w alt-backspace", byWord(-1)],
  ["alt-d", byWord(1)],
]);

/** The cursor in the line above or below, if there is one. */
export function onOtherLine(draft: Draft, step: 1 | -1): Draft | undefined {
  const { text, cursor } = draft;
  const other = { text, cursor: step > 0 ? lineEnd(draft) + 1 : lineStart(draft) - 1 };
  if (other.cursor < 0 || other.cursor > text.length) return undefined;
  const column = graphemesOf(text.slice(lineStart(draft), cursor)).length;
  const before = graphemesOf(text.slice(lineStart(other), lineEnd(other))).slice(0, column);
  return { text, cursor: lineStart(other) + before.join("").length };
}
