/** Time zones, named as `java.time.ZoneId` names them, with the rules that the runtime's `Intl` carries. */
import { DAY_MS } from "../../types/time.ts";
import { ValueError } from "../../types/value.ts";
import { memoize } from "../memoize.ts";
import { abbreviationOf, zoneIdOfName } from "./zone-names.ts";

export type ZoneNames = Readonly<{ short: string; long: string }>;

export type Zone = Readonly<{
  id: string;
  /** What to add to an instant to get the local time. */
  offsetMsAt(epochMs: number): number;
  namesAt(epochMs: number): ZoneNames;
}>;

export const MAX_OFFSET_MS = 18 * 3_600_000;

const CACHED_DAYS = 50_000;
const OFFSET_ID = /^(UTC|GMT|UT|)(?:([+-])(\d\d?)(?::?(\d\d)(?::?(\d\d))?)?)?$/;

/** The sign, then hours, minutes and seconds in two digits each. */
export function offsetParts(offsetMs: number): [sign: string, hours: string, minutes: string, seconds: string] {
  const seconds = Math.abs(offsetMs) / 1000;
  const digits = (count: number): string => String(Math.floor(count)).padStart(2, "0");
  return [offsetMs < 0 ? "-" : "+", digits(seconds / 3600), digits((seconds / 60) % 60), digits(seconds % 60)];
}

/** `+05:30`, with seconds only if there are any; nothing for no offset. */
export function offsetSuffix(offsetMs: number): string {
  const [sign, hours, minutes, seconds] = offsetParts(offsetMs);
  return offsetMs === 0 ? "" : `${sign}${hours}:${minutes}${seconds === "00" ? "" : `:${seconds}`}`;
}

/** NaN unless the parts are in range. */
export function offsetMsOf(sign: string, hours = "0", minutes = "0", seconds = "0"): number {
  const size = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  if (Number(minutes) > 59 || Number(seconds) > 59 || size > MAX_OFFSET_MS) return Number.NaN;
  return sign === "-" ? 0 - size : size;
}

function offsetZone(id: string): Zone | undefined {
  const match = OFFSET_ID.exec(id === "Z" ? "+0" : id);
  const offsetMs = match && id !== "" ? offsetMsOf(match[2], match[3], match[4], match[5]) : Number.NaN;
  if (match === null || Number.isNaN(offsetMs)) return undefined;
  const short = match[1] + offsetSuffix(offsetMs) || "Z";
  const long = { UTC: "Coordinated Universal Time", GMT: "Greenwich Mean Time" }[short] ?? short;
  const names = { short, long };
  return { id: short, offsetMsAt: () => offsetMs, namesAt: () => names };
}

function zoneNamer(timeZone: string, timeZoneName: "long" | "longOffset"): (epochMs: number) => string {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName, era: "narrow" });
  return (epochMs) => {
    if (!(Math.abs(epochMs) <= 8.64e15)) throw new ValueError("the timestamp is beyond the year 275760");
    return format.formatToParts(epochMs).find((part) => part.type === "timeZoneName")?.value ?? "";
  };
}

/** A stretch of one day with one offset. Its names are looked up when first needed. */
type Span = { readonly startMs: number; readonly offsetMs: number; names?: ZoneNames };

/** Asks `Intl`, which is slow, only about each new day. No zone changes its offset twice in a day. */
function regionZone(id: string): Zone {
  // From Node.js 22 on, `Intl` takes offsets too, and wider ones than Java does.
  if (!/^[a-z]/i.test(id)) throw new RangeError("Not a region");
  const offsetTextAt = zoneNamer(id, "longOffset");
  const longNameAt = zoneNamer(id, "long");
  const spanFrom = (startMs: number): Span => {
    const [, , sign, hours, minutes, seconds] = OFFSET_ID.exec(offsetTextAt(startMs)) ?? [];
    return { startMs, offsetMs: offsetMsOf(sign, hours, minutes, seconds) };
  };
  const spansOfDay = memoize((day: number): readonly [Span, Span] => {
    const first = spanFrom(day * DAY_MS);
    let last = spanFrom((day + 1) * DAY_MS - 1);
    if (last.offsetMs === first.offsetMs) return [first, first];
    for (let beforeMs = first.startMs; last.startMs - beforeMs > 1; ) {
      const middle = spanFrom(beforeMs + Math.floor((last.startMs - beforeMs) / 2));
      if (middle.offsetMs === first.offsetMs) beforeMs = middle.startMs;
      else last = middle;
    }
    return [first, last];
  }, CACHED_DAYS);
  const spanAt = (epochMs: number): Span => {
    const spans = spansOfDay(Math.floor(epochMs / DAY_MS));
    return epochMs < spans[1].startMs ? spans[0] : spans[1];
  };
  return {
    id,
    offsetMsAt: (epochMs) => spanAt(epochMs).offsetMs,
    namesAt(epochMs) {
      const span = spanAt(epochMs);
      if (span.names === undefined) {
        const long = longNameAt(span.startMs);
        span.names = { long, short: abbreviationOf(long) ?? `GMT${offsetSuffix(span.offsetMs)}` };
      }
      return span.names;
    },
  };
}

/** A region such as `Europe/Oslo`, an offset such as `+0200` or `GMT-3`, or a common abbreviation. */
export const zoneOf = memoize((name: string): Zone => {
  const id = zoneIdOfName(name) ?? name;
  try {
    return offsetZone(id) ?? regionZone(id);
  } catch {
    throw new ValueError(
      "the time zone is not known; use a name such as UTC or Europe/Oslo, or an offset such as +02:00",
    );
  }
}, 1000);

/** As in Java, a local time that happens twice is the earlier, and one that is skipped moves on by the gap. */
export function instantOf(localMs: number, zone: Zone): number {
  const before = zone.offsetMsAt(localMs - MAX_OFFSET_MS);
  if (zone.offsetMsAt(localMs - before) === before) return localMs - before;
  const after = zone.offsetMsAt(localMs + MAX_OFFSET_MS);
  return localMs - (zone.offsetMsAt(localMs - after) === after ? after : before);
}
