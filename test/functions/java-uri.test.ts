import { expect, test } from "vitest";
import { parseUri } from "../../src/functions/java/uri.ts";
import { ValueError } from "../../src/types/value.ts";

test.each([
  [
    "HTTP://u:p@Example.ORG:80/a/../b?#",
    { scheme: "HTTP", host: "Example.ORG", port: 80, path: "/a/../b", query: "", fragment: "" },
  ],
  ["//[::1]:8088", { host: "[::1]", port: 8088, path: "" }],
  ["example.org/a?b=[1]", { path: "example.org/a", query: "b=[1]" }],
  ["http://under_score:80/", { scheme: "http", path: "/" }],
  ["mailto:ann@example.org?subject=x#f", { scheme: "mailto", fragment: "f" }],
])("%s", (text, parts) => {
  expect(parseUri(text)).toEqual(parts);
});

test.each(["http://a b", "http://", "http:", "/%zz", "/a#b#c", "1a:b", "/[1]", "http://[zz]/"])(
  "refuses %s",
  (text) => {
    expect(() => parseUri(text)).toThrow(ValueError);
  },
);
