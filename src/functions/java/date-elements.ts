/** The pieces of a date pattern. Each both writes and reads its part of the text. */
import { ValueError } from "../../types/value.ts";
import { type DateField, FIELDS } from "./date-fields.ts";
import type { ParsedDate } from "./parsed-date.ts";
import type { Zone } from "./zone.ts";

/** What is written. `has` holds the NEEDS bits that the value can meet. */
export type Moment = Readonly<{ has: number; epochDay: number; dayMs: number; epochMs: number; zone: Zone }>;

export const NO_MATCH = -1;

export type Element = Readonly<{
  needs: number;
  /** Set for a number of fixed width, so that a number of any width just before it leaves it those digits. */
  fixedDigits?: number;
  format(moment: Moment): string;
  /** Gives the position after its text, or NO_MATCH. `reserved` digits belong to the elements that follow. */
  parse(text: string, at: number, into: ParsedDate, reserved: number): number;
}>;

const TWO_DIGITS = Array.from({ length: 100 }, (_, value) => String(value).padStart(2, "0"));

function padded(value: number, width: number): string {
  return width === 2 && value < 100 ? TWO_DIGITS[value] : String(value).padStart(width, "0");
}

function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 0x30 && code <= 0x39;
}

/** NaN unless all are digits. */
function digitsValue(text: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = text.charCodeAt(at) - 0x30;
    if (!(digit >= 0 && digit <= 9)) return Number.NaN;
    value = value * 10 + digit;
  }
  return value;
}

export function startsWithIgnoringCase(text: string, word: string, at: number): boolean {
  if (word.length === 1 && text.charCodeAt(at) === word.charCodeAt(0)) return true;
  return text.startsWith(word, at) || text.slice(at, at + word.length).toLowerCase() === word.toLowerCase();
}

export function literal(word: string): Element {
  return {
    needs: 0,
    format: () => word,
    parse: (text, at) => (startsWithIgnoringCase(text, word, at) ? at + word.length : NO_MATCH),
  };
}

function fixedWidth(
  field: DateField,
  width: number,
  toDigits: (value: number) => number,
  toValue: (digits: number) => number,
): Element {
  return {
    needs: field.needs,
    fixedDigits: width,
    format: (moment) => padded(toDigits(field.of(moment.epochDay, moment.dayMs)), width),
    parse: (text, at, into) => (into.set(field, toValue(digitsValue(text, at, at + width))) ? at + width : NO_MATCH),
  };
}

export function fixedNumber(field: DateField, width: number): Element {
  return fixedWidth(field, width, Number, Number);
}

/** Read as 2000 to 2099. */
export function twoDigitYear(field: DateField): Element {
  return fixedWidth(
    field,
    2,
    (year) => Math.abs(year) % 100,
    (digits) => 2000 + digits,
  );
}

export function fraction(width: number): Element {
  const nanosPerUnit = 10 ** (9 - width);
  return fixedWidth(
    FIELDS.nano,
    width,
    (nanos) => Math.floor(nanos / nanosPerUnit),
    (digits) => digits * nanosPerUnit,
  );
}

/** At least `width` digits. If `plusWhenWider`, as for `yyyy`, more digits come with a sign. */
export function number(field: DateField, width: number, plusWhenWider = false): Element {
  const widerFrom = plusWhenWider ? 10 ** width : Number.POSITIVE_INFINITY;
  return {
    needs: field.needs,
    format(moment) {
      const value = field.of(moment.epochDay, moment.dayMs);
      return value < 0 ? `-${padded(-value, width)}` : (value >= widerFrom ? "+" : "") + padded(value, width);
    },
    parse(text, at, into, reserved) {
      const sign = isDigit(text, at) ? "" : text.charAt(at);
      const start = at + sign.length;
      let end = start;
      while (isDigit(text, end)) end++;
      end = Math.max(end - reserved, start + width);
      if (sign !== "-" && sign !== (plusWhenWider && end - start > width ? "+" : "")) return NO_MATCH;
      const value = digitsValue(text, start, end);
      return into.set(field, sign === "-" ? -value : value) ? end : NO_MATCH;
    },
  };
}

/** `words` name the field's values from its least. `alsoRead` are other spellings, tried second. */
export function word(field: DateField, words: readonly string[], alsoRead: readonly string[] = []): Element {
  const spellings = [...words, ...alsoRead].map((spelling) => spelling.toLowerCase());
  const longest = Math.max(...spellings.map((spelling) => spelling.length));
  return {
    needs: field.needs,
    format: (moment) => words[field.of(moment.epochDay, moment.dayMs) - field.min],
    parse(text, at, into) {
      const ahead = text.slice(at, at + longest).toLowerCase();
      const index = spellings.findIndex((spelling) => ahead.startsWith(spelling));
      return index >= 0 && into.set(field, field.min + (index % words.length))
        ? at + spellings[index].length
        : NO_MATCH;
    },
  };
}

export function sequence(elements: readonly Element[]): Element {
  const reserved = elements.map(() => 0);
  for (let index = elements.length - 2; index >= 0; index--) {
    const { fixedDigits } = elements[index + 1];
    if (fixedDigits !== undefined) reserved[index] = fixedDigits + reserved[index + 1];
  }
  return {
    needs: elements.reduce((needs, element) => needs | element.needs, 0),
    format(moment) {
      let text = "";
      for (const element of elements) text += element.format(moment);
      return text;
    },
    parse(text, start, into) {
      let at = start;
      for (let index = 0; index < elements.length && at !== NO_MATCH; index++) {
        at = elements[index].parse(text, at, into, reserved[index]);
      }
      return at;
    },
  };
}

/** Written if the value has its fields, and read if the text has them. */
export function optional(section: Element): Element {
  return {
    needs: 0,
    format: (moment) => (section.needs & ~moment.has ? "" : section.format(moment)),
    parse(text, at, into) {
      const { present, offsetMs, zone } = into;
      const end = section.parse(text, at, into, 0);
      if (end !== NO_MATCH) return end;
      into.present = present;
      into.offsetMs = offsetMs;
      into.zone = zone;
      return at;
    },
  };
}

export function spacePadded(element: Element, width: number): Element {
  return {
    needs: element.needs,
    format(moment) {
      const text = element.format(moment);
      if (text.length > width) throw new ValueError("a field is wider than its padding");
      return text.padStart(width);
    },
    parse(text, at, into) {
      const end = at + width;
      let start = at;
      while (start < end && text[start] === " ") start++;
      return element.parse(text.slice(0, end), start, into, 0) === end ? end : NO_MATCH;
    },
  };
}
