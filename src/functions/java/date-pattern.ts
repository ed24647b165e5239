/** Java's date patterns (`DateTimeFormatter`), in US English. As in ksqlDB, reading ignores letter case. */
import { DAY_MS } from "../../types/time.ts";
import { ValueError } from "../../types/value.ts";
import { memoize } from "../memoize.ts";
import { type Element, literal, type Moment, optional, sequence, spacePadded } from "./date-elements.ts";
import { NEEDS_DATE, NEEDS_TIME, NEEDS_ZONE } from "./date-fields.ts";
import { LETTERS, TIME_UNITS_MS } from "./date-letters.ts";
import { ParsedDate } from "./parsed-date.ts";
import { type Zone, zoneOf } from "./zone.ts";

export const MAX_DATE_PATTERN_LENGTH = 1000;

/** Padding and a run of one letter; quoted text; or one other character. */
const TOKEN = /(p*)(([a-zA-Z])\3*)|'((?:[^']|'')*)'|./gs;

function badPattern(cause: string): ValueError {
  return new ValueError(`the date pattern is not valid: ${cause}`);
}

function letterElement(run: string, paddedWidth: number): Element {
  const letter = LETTERS[run[0]];
  if (letter === undefined) throw badPattern(`the letter ${run[0]} is not supported; put plain text in single quotes`);
  const element = letter(run.length);
  if (element === undefined) throw badPattern(`the letter ${run[0]} cannot stand ${run.length} times in a row`);
  return paddedWidth > 0 ? spacePadded(element, paddedWidth) : element;
}

/** `unitMs` is the finest unit of local time that the pattern shows. */
function compile(pattern: string): Readonly<{ root: Element; unitMs: number }> {
  if (pattern.length > MAX_DATE_PATTERN_LENGTH) throw badPattern(`it is longer than ${MAX_DATE_PATTERN_LENGTH}`);
  const enclosing: Element[][] = [];
  let elements: Element[] = [];
  let unitMs = DAY_MS;
  const closeSection = (): void => {
    const outer = enclosing.pop();
    if (outer === undefined) throw badPattern("a ] has no [");
    elements = [...outer, optional(sequence(elements))];
  };
  for (const [token, padding, run, , quoted] of pattern.matchAll(TOKEN)) {
    if (run !== undefined) {
      const element = letterElement(run, padding.length);
      elements.push(element);
      if (element.needs !== NEEDS_DATE) unitMs = Math.min(unitMs, TIME_UNITS_MS[run[0]] ?? 1);
    } else if (quoted !== undefined) elements.push(literal(quoted.replaceAll("''", "'") || "'"));
    else if (token === "[") enclosing.push(elements.splice(0));
    else if (token === "]") closeSection();
    else if (token === "'") throw badPattern("a quote is not closed");
    else if ("{}#".includes(token)) throw badPattern(`${token} is reserved; put it in single quotes`);
    else elements.push(literal(token));
  }
  while (enclosing.length > 0) closeSection();
  return { root: sequence(elements), unitMs };
}

const UTC = zoneOf("UTC");

export class DatePattern {
  private readonly root: Element;
  private readonly unitMs: number;
  private readonly parsed = new ParsedDate();
  /** The last timestamp that was written. Those of a stream are close to each other, so most have the same text. */
  private readonly last = { units: Number.NaN, offsetMs: 0, zone: UTC, text: "" };

  constructor(pattern: string) {
    ({ root: this.root, unitMs: this.unitMs } = compile(pattern));
  }

  formatTimestamp(epochMs: number, zone: Zone = UTC): string {
    const { last } = this;
    const offsetMs = zone.offsetMsAt(epochMs);
    const localMs = epochMs + offsetMs;
    const units = Math.floor(localMs / this.unitMs);
    if (units === last.units && offsetMs === last.offsetMs && zone === last.zone) return last.text;
    const epochDay = Math.floor(localMs / DAY_MS);
    const has = NEEDS_DATE | NEEDS_TIME | NEEDS_ZONE;
    last.text = this.format({ has, epochDay, dayMs: localMs - epochDay * DAY_MS, epochMs, zone });
    last.units = units;
    last.offsetMs = offsetMs;
    last.zone = zone;
    return last.text;
  }

  formatDate(epochDay: number): string {
    return this.format({ has: NEEDS_DATE, epochDay, dayMs: 0, epochMs: 0, zone: UTC });
  }

  formatTime(dayMs: number): string {
    return this.format({ has: NEEDS_TIME, epochDay: 0, dayMs, epochMs: 0, zone: UTC });
  }

  /** An offset or a zone in the text wins over `zone`. */
  parseTimestamp(text: string, zone: Zone = UTC): number {
    return this.parse(text).epochMs(zone);
  }

  parseDate(text: string): number {
    if (this.root.needs & NEEDS_TIME) throw new ValueError("the pattern of a DATE has a time field");
    return this.parse(text).epochDay();
  }

  /** Gives the day that the text names, whatever time and zone it also holds. */
  parseDatePart(text: string): number {
    return Math.floor(this.parse(text).epochDay() + this.parsed.dayMs() / DAY_MS);
  }

  parseTime(text: string): number {
    if (this.root.needs & NEEDS_DATE) throw new ValueError("the pattern of a TIME has a date field");
    return this.parse(text).dayMs() % DAY_MS;
  }

  private format(moment: Moment): string {
    if (this.root.needs & ~moment.has) throw new ValueError("the pattern has a field that the value's type lacks");
    return this.root.format(moment);
  }

  private parse(text: string): ParsedDate {
    this.parsed.clear();
    if (this.root.parse(text, 0, this.parsed, 0) === text.length) return this.parsed;
    throw new ValueError("the text does not match the date pattern");
  }
}

/** A cache of compiled patterns, for one call site. */
export function datePatterns(): (pattern: string) => DatePattern {
  return memoize((pattern: string) => new DatePattern(pattern));
}

/** Reads text as epoch milliseconds. Throws `ValueError` at once for a bad pattern or zone, and later for bad text. */
export function timestampParser(pattern: string, zone = "UTC"): (text: string) => number {
  const compiled = new DatePattern(pattern);
  const defaultZone = zoneOf(zone);
  return (text) => compiled.parseTimestamp(text, defaultZone);
}
