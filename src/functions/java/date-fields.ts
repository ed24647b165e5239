/** The calendar fields that pattern letters stand for. Weeks are those of the US: they start on Sunday. */
import { DAY_MS } from "../../types/time.ts";
import { ValueError } from "../../types/value.ts";
import { memoize } from "../memoize.ts";

/** The calendar repeats every 400 years. */
const CYCLE_DAYS = 146_097;

/** `month` and `day` count from 1, and may run over into the next year or month. */
export function epochDayOf(year: number, month: number, day: number): number {
  // Date.UTC reads the years 0 to 99 as 1900 to 1999.
  const cycles = year >= 0 && year < 100 ? 1 : 0;
  return Date.UTC(year + cycles * 400, month - 1, day) / DAY_MS - cycles * CYCLE_DAYS;
}

export type CalendarDate = Readonly<{ year: number; month: number; day: number }>;

export const calendarDate = memoize((epochDay: number): CalendarDate => {
  const date = new Date(epochDay * DAY_MS);
  if (Number.isNaN(date.getTime())) throw new ValueError("the date is beyond the year 275760");
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}, 4096);

export const floorMod = (x: number, by: number): number => x - Math.floor(x / by) * by;

export const daysSinceSunday = (epochDay: number): number => floorMod(epochDay + 4, 7);

/** The Sunday that starts a year's first week, which is the week of 1 January. */
export function firstWeekStart(year: number): number {
  const newYear = epochDayOf(year, 1, 1);
  return newYear - daysSinceSunday(newYear);
}

const yearOf = (epochDay: number): number => calendarDate(epochDay).year;
const dayOf = (epochDay: number): number => calendarDate(epochDay).day;
const weekYearOf = (epochDay: number): number => yearOf(epochDay - daysSinceSunday(epochDay) + 6);

/** What kind of value a pattern needs, as bits. */
export const NEEDS_DATE = 1;
export const NEEDS_TIME = 2;
export const NEEDS_ZONE = 4;

export type DateField = Readonly<{
  /** Its place among the values that a parse collects. */
  slot: number;
  needs: number;
  min: number;
  max: number;
  of(epochDay: number, dayMs: number): number;
}>;

let slots = 0;

function dateField(min: number, max: number, of: (epochDay: number) => number): DateField {
  return { slot: slots++, needs: NEEDS_DATE, min, max, of };
}

function timeField(min: number, max: number, of: (dayMs: number) => number): DateField {
  return { slot: slots++, needs: NEEDS_TIME, min, max, of: (_, dayMs) => of(dayMs) };
}

const MAX_YEAR = 270_000;
const hourOf = (dayMs: number): number => Math.floor(dayMs / 3_600_000);

export const FIELDS = {
  era: dateField(0, 1, (day) => Number(yearOf(day) > 0)),
  year: dateField(-MAX_YEAR, MAX_YEAR, yearOf),
  yearOfEra: dateField(1, MAX_YEAR, (day) => Math.max(yearOf(day), 1 - yearOf(day))),
  weekYear: dateField(-MAX_YEAR, MAX_YEAR, weekYearOf),
  quarter: dateField(1, 4, (day) => Math.ceil(calendarDate(day).month / 3)),
  month: dateField(1, 12, (day) => calendarDate(day).month),
  weekOfYear: dateField(1, 53, (day) => Math.floor((day - firstWeekStart(weekYearOf(day))) / 7) + 1),
  weekOfMonth: dateField(1, 6, (day) => Math.ceil((dayOf(day) + daysSinceSunday(day - dayOf(day) + 1)) / 7)),
  weekdayInMonth: dateField(1, 5, (day) => Math.ceil(dayOf(day) / 7)),
  dayOfYear: dateField(1, 366, (day) => day - epochDayOf(yearOf(day), 1, 0)),
  dayOfMonth: dateField(1, 31, dayOf),
  dayOfWeek: dateField(1, 7, (day) => daysSinceSunday(day) + 1),
  modifiedJulianDay: dateField(-9e7, 9e7, (day) => day + 40_587),
  halfDay: timeField(0, 1, (ms) => Number(hourOf(ms) >= 12)),
  hour: timeField(0, 24, hourOf),
  clockHour: timeField(0, 24, (ms) => hourOf(ms) || 24),
  hourOfHalfDay: timeField(0, 11, (ms) => hourOf(ms) % 12),
  clockHourOfHalfDay: timeField(0, 12, (ms) => hourOf(ms) % 12 || 12),
  minute: timeField(0, 59, (ms) => Math.floor(ms / 60_000) % 60),
  second: timeField(0, 59, (ms) => Math.floor(ms / 1000) % 60),
  nano: timeField(0, 999_999_999, (ms) => (ms % 1000) * 1e6),
  milliOfDay: timeField(0, DAY_MS - 1, (ms) => ms),
  nanoOfDay: timeField(0, DAY_MS * 1e6 - 1, (ms) => ms * 1e6),
} as const;

export const FIELD_COUNT = slots;
