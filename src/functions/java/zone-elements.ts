/** The pieces of a date pattern that stand for an offset or a zone. */
import { ValueError } from "../../types/value.ts";
import { memoize } from "../memoize.ts";
import { type Element, type Moment, NO_MATCH, startsWithIgnoringCase } from "./date-elements.ts";
import { NEEDS_ZONE } from "./date-fields.ts";
import { offsetMsOf, offsetParts, offsetSuffix, zoneOf } from "./zone.ts";

function matchAt(syntax: RegExp, text: string, at: number): RegExpExecArray | null {
  syntax.lastIndex = at;
  return syntax.exec(text);
}

/** `syntax` captures the sign, hours, minutes and seconds. `zero` also stands for no offset. */
function offsetElement(syntax: RegExp, zero: string, write: (offsetMs: number) => string): Element {
  const textOf = memoize(write);
  return {
    needs: NEEDS_ZONE,
    format: (moment) => textOf(moment.zone.offsetMsAt(moment.epochMs)),
    parse(text, at, into) {
      const match = matchAt(syntax, text, at);
      if (match === null && !startsWithIgnoringCase(text, zero, at)) return NO_MATCH;
      into.offsetMs = match === null ? 0 : offsetMsOf(match[1], match[2], match[3], match[4]);
      return Number.isNaN(into.offsetMs) ? NO_MATCH : at + (match?.[0] ?? zero).length;
    },
  };
}

const OFFSET_SYNTAXES = [
  /([+-])(\d\d)(\d\d)?/y,
  /([+-])(\d\d)(\d\d)/y,
  /([+-])(\d\d):(\d\d)/y,
  /([+-])(\d\d)(\d\d)(\d\d)?/y,
  /([+-])(\d\d):(\d\d)(?::(\d\d))?/y,
];

/** `X` or `x`, one to five times: `+01`, `+0130`, `+01:30`, `+013015`, `+01:30:15`. */
export function offset(count: number, zeroAsZ: boolean): Element {
  const write = (offsetMs: number): string => {
    if (offsetMs === 0 && zeroAsZ) return "Z";
    const [sign, hours, minutes, seconds] = offsetParts(offsetMs);
    const parts = [hours];
    if (count > 1 || minutes !== "00") parts.push(minutes);
    if (count > 3 && seconds !== "00") parts.push(seconds);
    return sign + parts.join(count === 3 || count === 5 ? ":" : "");
  };
  return offsetElement(OFFSET_SYNTAXES[count - 1], write(0), write);
}

/** `GMT+01:00`, or `GMT+1`. */
export function gmtOffset(style: "full" | "short"): Element {
  return offsetElement(/GMT([+-])(\d\d?)(?::(\d\d)(?::(\d\d))?)?/iy, "GMT", (offsetMs) => {
    const full = `GMT${offsetSuffix(offsetMs)}`;
    return style === "full" ? full : full.replace(/([+-])0/, "$1").replace(/:00$/, "");
  });
}

/** A long name, an offset, a region or an abbreviation. */
const ZONE_SYNTAX =
  /(?:[a-z-]+ ){1,3}Time\b|(?:UTC|GMT|UT)?[+-]\d\d:\d\d(?::\d\d)?|[a-z]+(?:\/[a-z_]+(?:-[a-z]+)*)+(?:[+-]\d\d?(?![\d:]))?|[a-z]+/iy;

function zoneElement(format: (moment: Moment) => string): Element {
  return {
    needs: NEEDS_ZONE,
    format,
    parse(text, at, into) {
      const name = matchAt(ZONE_SYNTAX, text, at)?.[0];
      if (name === undefined) return NO_MATCH;
      try {
        into.zone = zoneOf(name === "z" ? "Z" : name);
      } catch (error) {
        if (error instanceof ValueError) return NO_MATCH;
        throw error;
      }
      return at + name.length;
    },
  };
}

export const ZONE_ID = zoneElement((moment) => moment.zone.id);

export function zoneName(style: "short" | "long"): Element {
  return zoneElement((moment) => moment.zone.namesAt(moment.epochMs)[style]);
}
