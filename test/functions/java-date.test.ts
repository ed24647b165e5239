import fc from "fast-check";
import { expect, test } from "vitest";
import { DatePattern, timestampParser } from "../../src/functions/java/date-pattern.ts";
import { zoneOf } from "../../src/functions/java/zone.ts";
import { ValueError } from "../../src/types/value.ts";

const format = (pattern: string, instant: string, zone = "UTC") =>
  new DatePattern(pattern).formatTimestamp(Date.parse(instant), zoneOf(zone));

test.each([
  ["G yy yyyy Q QQQ M MMM MMMM d D E EEEE", "UTC", "AD 24 2024 4 Q4 12 Dec December 30 365 Mon Monday"],
  ["YYYY-ww-e W", "UTC", "2025-01-2 5"],
  ["H HH k K h a m s S SSS SSSSSS A", "UTC", "0 00 24 0 12 AM 5 9 0 042 042000 309042"],
  ["X XX XXX x Z ZZZZ O VV z", "UTC", "Z Z Z +00 +0000 GMT GMT UTC UTC"],
  ["X XX XXX Z ZZZZ O VV z", "Asia/Kathmandu", "+0545 +0545 +05:45 +0545 GMT+05:45 GMT+5:45 Asia/Kathmandu NPT"],
  ["d HH X z zzzz", "America/Denver", "29 17 -07 MST Mountain Standard Time"],
  ["HH z VV", "GMT-3", "21 GMT-03:00 GMT-03:00"],
  ["h 'o''clock' '' [ppm]", "+0200", "2 o'clock '  5"],
])("writes %s in %s", (pattern, zone, text) => {
  expect(format(pattern, "2024-12-30T00:05:09.042Z", zone)).toBe(text);
});

test("changes offset at the very millisecond of a transition", () => {
  expect(format("HH:mm z", "2024-03-31T00:59:59.999Z", "Europe/Oslo")).toBe("01:59 CET");
  expect(format("HH:mm z", "2024-03-31T01:00:00.000Z", "Europe/Oslo")).toBe("03:00 CEST");
});

test.each([
  ["yyyyMMddHHmmssSSS", "20310304050607008", "UTC", "2031-03-04T05:06:07.008Z"],
  ["d/M/yy h:mm a", "4/3/99 12:30 am", "UTC", "2099-03-04T00:30Z"],
  ["yyyy-MM-dd", "0050-06-31", "UTC", "0050-06-30T00:00Z"],
  ["yyyy-MM-dd HH:mm", "2031-12-31 24:00", "UTC", "2032-01-01T00:00Z"],
  ["yyyy-DDD", "2032-366", "UTC", "2032-12-31T00:00Z"],
  ["YYYY-MM-dd", "2024-12-30", "UTC", "2024-12-30T00:00Z"],
  ["YYYY-ww-e", "2025-01-2", "UTC", "2024-12-30T00:00Z"],
  ["HH:mm[:ss][X]", "05:06+02", "Asia/Tokyo", "1970-01-01T03:06Z"],
  ["yyyy-MM-dd HH:mm", "2024-03-10 02:30", "America/New_York", "2024-03-10T07:30Z"],
  ["yyyy-MM-dd HH:mm", "2024-11-03 01:30", "America/New_York", "2024-11-03T05:30Z"],
  ["yyyy-MM-dd HH z", "2024-07-01 12 CET", "UTC", "2024-07-01T10:00Z"],
  ["yyyy-MM-dd HH VV", "2024-07-01 12 America/Port-au-Prince", "UTC", "2024-07-01T16:00Z"],
])("reads %s from %s", (pattern, text, zone, instant) => {
  expect(timestampParser(pattern, zone)(text)).toBe(Date.parse(instant));
});

test.each([
  ["yyyy-MM-dd", "2031-3-04"],
  ["yyyy-MM-dd", "2031-03-32"],
  ["yyyy-MM-dd", "2031-03-04 "],
  ["yyyy-MM-dd", "12031-03-04"],
  ["yyyy-MM-dd", ""],
  ["yyyy-DDD", "2031-366"],
  ["HH:mm", "24:01"],
  ["HH a", "13 AM"],
  ["EEE yyyy-MM-dd", "Tue 2024-07-01"],
  ["HH X", "10 +19"],
  ["HH z", "10 XYZ"],
])("%s does not read %j", (pattern, text) => {
  const parse = timestampParser(pattern);
  expect(() => parse(text)).toThrow(ValueError);
});

test.each(["yyyy-MM-ddTHH", "ddd", "'open", "]", "#", "y".repeat(1001)])("refuses the pattern %#", (pattern) => {
  expect(() => timestampParser(pattern)).toThrow(/date pattern is not valid/);
});

test.each(["", "Mars/Olympus", "+19"])("refuses the zone %j", (zone) => {
  expect(() => timestampParser("HH", zone)).toThrow(/time zone is not known/);
});

test("a date has no time, unless the pattern makes it optional", () => {
  expect(new DatePattern("yyyy[ HH]").formatDate(0)).toBe("1970");
  expect(() => new DatePattern("yyyy HH").formatDate(0)).toThrow(ValueError);
  expect(() => new DatePattern("yyyy HH").parseTime("1970 00")).toThrow(ValueError);
});

test("reads back what it wrote, in any zone", () => {
  const pattern = new DatePattern("EEE uuuu-MM-dd hh:mm:ss.SSS a XXXXX");
  const zones = fc.constantFrom("UTC", "-09:30", "Europe/Dublin", "Australia/Lord_Howe", "Pacific/Apia");
  fc.assert(
    fc.property(fc.integer({ min: -1e14, max: 1e14 }), zones, (epochMs, zone) => {
      expect(pattern.parseTimestamp(pattern.formatTimestamp(epochMs, zoneOf(zone)))).toBe(epochMs);
    }),
    { seed: 1 },
  );
});

test("a pattern that has just written a close time writes what a new one does", () => {
  const patterns = [..."GuyYQMLwWFDdgEecaHkKhmsSnANzOXxZ", "VV", "d[ m]", "pph", "'at'"];
  const zones = fc.constantFrom(...["UTC", "GMT", "Europe/Oslo", "Australia/Lord_Howe", "+00:00:07"].map(zoneOf));
  const steps = fc.array(fc.tuple(fc.constantFrom(0, 1, -1, 999, 59_000, 1_800_000, 43_200_000), zones));
  // Just before 1970, and before the clocks go back in Oslo and on Lord Howe Island.
  const starts = fc.constantFrom(-1, Date.parse("2024-10-27T00:59:59.999Z"), Date.parse("2024-04-06T14:59:59.999Z"));
  const property = fc.property(fc.constantFrom(...patterns), starts, steps, (pattern, startMs, steps) => {
    const used = new DatePattern(pattern);
    let epochMs = startMs;
    for (const [stepMs, zone] of steps) {
      epochMs += stepMs;
      expect(used.formatTimestamp(epochMs, zone)).toBe(new DatePattern(pattern).formatTimestamp(epochMs, zone));
    }
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
});
