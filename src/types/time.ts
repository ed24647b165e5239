import { ValueError } from "./value.ts";

export const DAY_MS = 86_400_000;

/** Milliseconds in each unit that SQL can name, in the plural. */
export const TIME_UNIT_MS: ReadonlyMap<string, number> = new Map([
  ["MILLISECONDS", 1],
  ["SECONDS", 1000],
  ["MINUTES", 60_000],
  ["HOURS", 3_600_000],
  ["DAYS", DAY_MS],
]);

/** The length of a unit named in any letter case, singular or plural. */
export function timeUnitMs(name: string): number | undefined {
  return TIME_UNIT_MS.get(name.toUpperCase().replace(/S?$/, "S"));
}

const DATE_TEXT = /^(\d{4})(?:-(\d\d)(?:-(\d\d))?)?$/;
const TIME_TEXT = /^(\d\d)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?$/;
const TIMESTAMP_TEXT = /^([\d-]+)(?:[T ]([\d:.,]*) ?(?:Z|([+-])(\d\d)(?::?(\d\d))?)?)?$/;

/** Reads `2031`, `2031-03` or `2031-03-04` as epoch days. */
export function parseDate(text: string): number {
  const [, year, month = "01", day = "01"] = DATE_TEXT.exec(text) ?? [];
  const date = new Date(`${year}-${month}-${day}T00:00:00Z`);
  if (year === undefined || date.getUTCDate() !== Number(day)) {
    throw new ValueError("the text is not a date of the form yyyy-MM-dd");
  }
  return date.getTime() / DAY_MS;
}

/** Reads `05`, `05:06`, `05:06:07` or `05:06:07.008` as milliseconds of the day. */
export function parseTime(text: string): number {
  const [, hour, minute = "0", second = "0", fraction = ""] = TIME_TEXT.exec(text) ?? [];
  if (!(Number(hour) < 24 && Number(minute) < 60 && Number(second) < 60)) {
    throw new ValueError("the text is not a time of the form HH:mm:ss.SSS");
  }
  return (
    ((Number(hour) * 60 + Number(minute)) * 60 + Number(second)) * 1000 + Number(fraction.padEnd(3, "0").slice(0, 3))
  );
}

/** Reads ISO 8601 text, whole or cut short, with `T` or a space before the time. No offset means UTC. */
export function parseTimestamp(text: string): number {
  const match = TIMESTAMP_TEXT.exec(text);
  if (!match) throw new ValueError("the text is not a timestamp of the form yyyy-MM-ddTHH:mm:ss.SSS");
  const [, date, time, sign, hours = "0", minutes = "0"] = match;
  const offsetMs = (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  return parseDate(date) * DAY_MS + (time ? parseTime(time) : 0) - offsetMs;
}

/** `2031-03-04T05:06:07.008`, in UTC. */
export function timestampText(epochMs: number): string {
  const date = new Date(epochMs);
  if (Number.isNaN(date.getTime())) throw new ValueError("the timestamp is beyond the year 275760");
  return date.toISOString().slice(0, -1);
}

export function dateText(epochDays: number): string {
  return timestampText(epochDays * DAY_MS).slice(0, -13);
}

/** `05:06:07.008`. */
export function exactTimeText(dayMs: number): string {
  return timestampText(dayMs).slice(-12);
}

/** `05:06:07`, or `05:06` on the minute: ksqlDB drops the milliseconds. */
export function timeText(dayMs: number): string {
  return exactTimeText(dayMs).slice(0, -4).replace(/:00$/, "");
}
