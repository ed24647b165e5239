import { DAY_MS } from "../../types/time.ts";
import { ValueError } from "../../types/value.ts";
import { calendarDate, type DateField, epochDayOf, FIELD_COUNT, FIELDS, firstWeekStart } from "./date-fields.ts";
import { instantOf, type Zone } from "./zone.ts";

/** Fields that other fields may contradict. */
const CROSS_CHECKED = [FIELDS.dayOfWeek, FIELDS.quarter, FIELDS.month];

function impossible(): ValueError {
  return new ValueError("the text names a date or time that does not exist");
}

/** The fields that a text held. What it left out comes from 1970-01-01T00:00, as in ksqlDB. */
export class ParsedDate {
  private readonly values = new Float64Array(FIELD_COUNT);
  /** One bit per slot. Restoring it takes back the fields of an optional section that did not match. */
  present = 0;
  offsetMs: number | undefined;
  zone: Zone | undefined;

  clear(): void {
    this.present = 0;
    this.offsetMs = undefined;
    this.zone = undefined;
  }

  /** False if the value is out of range, or the field already has another. */
  set(field: DateField, value: number): boolean {
    if (!(value >= field.min && value <= field.max) || (this.get(field) ?? value) !== value) return false;
    this.values[field.slot] = value;
    this.present |= 1 << field.slot;
    return true;
  }

  private get(field: DateField): number | undefined {
    return this.present & (1 << field.slot) ? this.values[field.slot] : undefined;
  }

  /** A week-based year (`YYYY`) without a week is taken as the plain year, which is what such a pattern means. */
  private year(): number | undefined {
    const ofEra = this.get(FIELDS.yearOfEra);
    if (ofEra !== undefined) return this.get(FIELDS.era) === 0 ? 1 - ofEra : ofEra;
    return this.get(FIELDS.year) ?? this.get(FIELDS.weekYear);
  }

  epochDay(): number {
    const year = this.year();
    const epochDay = this.dayIn(year ?? 1970);
    if (year !== undefined && (this.get(FIELDS.dayOfMonth) ?? this.get(FIELDS.dayOfYear)) !== undefined) {
      for (const field of CROSS_CHECKED) {
        const value = this.get(field);
        if (value !== undefined && value !== field.of(epochDay, 0)) throw impossible();
      }
    }
    return epochDay;
  }

  private dayIn(year: number): number {
    const julianDay = this.get(FIELDS.modifiedJulianDay);
    if (julianDay !== undefined) return julianDay - FIELDS.modifiedJulianDay.of(0, 0);
    const dayOfYear = this.get(FIELDS.dayOfYear);
    if (dayOfYear !== undefined) {
      const epochDay = epochDayOf(year, 1, dayOfYear);
      if (calendarDate(epochDay).year !== year) throw impossible();
      return epochDay;
    }
    const day = this.get(FIELDS.dayOfMonth);
    const week = this.get(FIELDS.weekOfYear);
    if (day === undefined && week !== undefined) {
      return firstWeekStart(year) + (week - 1) * 7 + (this.get(FIELDS.dayOfWeek) ?? 1) - 1;
    }
    const month = this.get(FIELDS.month) ?? (this.get(FIELDS.quarter) ?? 1) * 3 - 2;
    const epochDay = epochDayOf(year, month, day ?? 1);
    // Java reads 31 June as 30 June.
    return (day ?? 1) > 28 ? Math.min(epochDay, epochDayOf(year, month + 1, 0)) : epochDay;
  }

  private hour(): number {
    const halfDay = this.get(FIELDS.halfDay);
    const clockHour = this.get(FIELDS.clockHour);
    const hour = clockHour === undefined ? this.get(FIELDS.hour) : clockHour % 24;
    if (hour === undefined) {
      return ((this.get(FIELDS.clockHourOfHalfDay) ?? this.get(FIELDS.hourOfHalfDay) ?? 0) % 12) + 12 * (halfDay ?? 0);
    }
    if (halfDay !== undefined && halfDay !== Math.floor(hour / 12) % 2) throw impossible();
    return hour;
  }

  /** 24:00 is a whole day. */
  dayMs(): number {
    const seconds = (this.hour() * 60 + (this.get(FIELDS.minute) ?? 0)) * 60 + (this.get(FIELDS.second) ?? 0);
    const nanos = this.get(FIELDS.nanoOfDay) ?? seconds * 1e9 + (this.get(FIELDS.nano) ?? 0);
    const dayMs = this.get(FIELDS.milliOfDay) ?? Math.floor(nanos / 1e6);
    if (dayMs > DAY_MS) throw impossible();
    return dayMs;
  }

  epochMs(defaultZone: Zone): number {
    const localMs = this.epochDay() * DAY_MS + this.dayMs();
    return this.offsetMs === undefined ? instantOf(localMs, this.zone ?? defaultZone) : localMs - this.offsetMs;
  }
}
