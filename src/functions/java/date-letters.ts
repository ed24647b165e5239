/** What each letter of a `java.time.format.DateTimeFormatter` pattern means, by how often it is repeated. */
import { type Element, fixedNumber, fraction, number, twoDigitYear, word } from "./date-elements.ts";
import { type DateField, FIELDS } from "./date-fields.ts";
import { gmtOffset, offset, ZONE_ID, zoneName } from "./zone-elements.ts";

/** Gives nothing for a count that the letter does not allow. */
type Letter = (count: number) => Element | undefined;

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const QUARTERS = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

const upTo =
  (most: number, letter: Letter): Letter =>
  (count) =>
    count <= most ? letter(count) : undefined;

const anyWidth = (field: DateField): Letter => upTo(19, (count) => number(field, count));

const oneOrTwoDigits = (field: DateField): Letter =>
  upTo(2, (count) => (count === 1 ? number(field, 1) : fixedNumber(field, 2)));

const year = (field: DateField): Letter =>
  upTo(19, (count) => (count === 2 ? twoDigitYear(field) : number(field, count, count >= 4)));

/** Short up to three letters, full with four, and the initial with five. */
function named(field: DateField, full: string[], short = full.map((name) => name.slice(0, 3))): Letter {
  return upTo(5, (count) => {
    if (count === 5)
      return word(
        field,
        full.map((name) => name[0]),
      );
    return count === 4 ? word(field, full, short) : word(field, short);
  });
}

function numberOrName(field: DateField, full: string[], short?: string[]): Letter {
  return (count) => (count <= 2 ? oneOrTwoDigits(field) : named(field, full, short))(count);
}

const month = numberOrName(FIELDS.month, MONTHS);
const quarter = numberOrName(FIELDS.quarter, QUARTERS, ["Q1", "Q2", "Q3", "Q4"]);
const weekday = numberOrName(FIELDS.dayOfWeek, WEEKDAYS);

const HOUR_MS = 3_600_000;

/** How long the text of a time's letter stays the same, where that is over a millisecond. */
export const TIME_UNITS_MS: Readonly<Record<string, number | undefined>> = {
  a: HOUR_MS,
  H: HOUR_MS,
  k: HOUR_MS,
  K: HOUR_MS,
  h: HOUR_MS,
  m: 60_000,
  s: 1000,
};

export const LETTERS: Readonly<Record<string, Letter | undefined>> = {
  G: named(FIELDS.era, ["Before Christ", "Anno Domini"], ["BC", "AD"]),
  u: year(FIELDS.year),
  y: year(FIELDS.yearOfEra),
  Y: year(FIELDS.weekYear),
  Q: quarter,
  q: quarter,
  M: month,
  L: month,
  w: oneOrTwoDigits(FIELDS.weekOfYear),
  W: upTo(1, anyWidth(FIELDS.weekOfMonth)),
  F: upTo(1, anyWidth(FIELDS.weekdayInMonth)),
  D: upTo(3, (count) => (count === 3 ? fixedNumber(FIELDS.dayOfYear, 3) : number(FIELDS.dayOfYear, count))),
  d: oneOrTwoDigits(FIELDS.dayOfMonth),
  g: anyWidth(FIELDS.modifiedJulianDay),
  E: named(FIELDS.dayOfWeek, WEEKDAYS),
  e: weekday,
  c: (count) => (count === 2 ? undefined : weekday(count)),
  a: upTo(1, () => word(FIELDS.halfDay, ["AM", "PM"])),
  H: oneOrTwoDigits(FIELDS.hour),
  k: oneOrTwoDigits(FIELDS.clockHour),
  K: oneOrTwoDigits(FIELDS.hourOfHalfDay),
  h: oneOrTwoDigits(FIELDS.clockHourOfHalfDay),
  m: oneOrTwoDigits(FIELDS.minute),
  s: oneOrTwoDigits(FIELDS.second),
  S: upTo(9, fraction),
  n: anyWidth(FIELDS.nano),
  A: anyWidth(FIELDS.milliOfDay),
  N: anyWidth(FIELDS.nanoOfDay),
  V: (count) => (count === 2 ? ZONE_ID : undefined),
  z: upTo(4, (count) => zoneName(count === 4 ? "long" : "short")),
  O: (count) => (count === 1 || count === 4 ? gmtOffset(count === 4 ? "full" : "short") : undefined),
  X: upTo(5, (count) => offset(count, true)),
  x: upTo(5, (count) => offset(count, false)),
  Z: upTo(5, (count) => (count === 4 ? gmtOffset("full") : offset(count === 5 ? 5 : 2, count === 5))),
};
