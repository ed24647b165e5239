import { INTEGER, type SqlType, STRING } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import { overload, type ScalarFunction, scalarFunction } from "../declare.ts";
import { parseUri, percentDecode, type Uri } from "../java/uri.ts";
import { param } from "../pattern.ts";

const URL = param("url", STRING);
const TEXT = param("text", STRING);
const SAMPLE = "'https://ann@example.org:8443/a%20b/c?q=x%26y&flag#top'";

const decoded = (part: string | undefined): string | undefined => part && percentDecode(part);

function partFunction(
  part: string,
  gives: string,
  type: SqlType,
  read: (uri: Uri) => string | number | undefined,
  result: string | number,
): ScalarFunction {
  const name = `URL_EXTRACT_${part}`;
  return scalarFunction({
    name,
    category: "URL",
    summary: `Gives a URL's ${gives}, or NULL if it has none or is not valid.`,
    overloads: [overload([URL], type, (url) => read(parseUri(url)) ?? null)],
    examples: [{ sql: `${name}(${SAMPLE})`, result }],
  });
}

export const urlExtractProtocol = partFunction("PROTOCOL", "scheme", STRING, (uri) => uri.scheme, "https");
export const urlExtractHost = partFunction("HOST", "host", STRING, (uri) => uri.host, "example.org");
export const urlExtractPort = partFunction("PORT", "explicit port", INTEGER, (uri) => uri.port, 8443);
export const urlExtractPath = partFunction("PATH", "decoded path", STRING, (uri) => decoded(uri.path), "/a b/c");
export const urlExtractQuery = partFunction(
  "QUERY",
  "decoded query",
  STRING,
  (uri) => decoded(uri.query),
  "q=x&y&flag",
);
export const urlExtractFragment = partFunction(
  "FRAGMENT",
  "decoded fragment",
  STRING,
  (uri) => decoded(uri.fragment),
  "top",
);

export const urlExtractParameter = scalarFunction({
  name: "URL_EXTRACT_PARAMETER",
  category: "URL",
  summary: "Gives the first value of a query parameter with its `%` escapes decoded, or NULL if it has none.",
  overloads: [
    overload([URL, param("name", STRING)], STRING, (url, name) => {
      for (const pair of parseUri(url).query?.split("&") ?? []) {
        const equals = pair.indexOf("=");
        if (equals >= 0 && percentDecode(pair.slice(0, equals)) === name) return percentDecode(pair.slice(equals + 1));
      }
      return null;
    }),
  ],
  examples: [
    { sql: `URL_EXTRACT_PARAMETER(${SAMPLE}, 'q')`, result: "x&y" },
    { sql: `URL_EXTRACT_PARAMETER(${SAMPLE}, 'flag')`, result: null },
  ],
});

export const urlEncodeParam = scalarFunction({
  name: "URL_ENCODE_PARAM",
  category: "URL",
  summary: "Escapes a string for a query parameter, as an HTML form does: a space becomes `+`.",
  overloads: [overload([TEXT], STRING, (text) => new URLSearchParams([["", text]]).toString().slice(1))],
  examples: [{ sql: "URL_ENCODE_PARAM('1+1 = é~')", result: "1%2B1+%3D+%C3%A9%7E" }],
});

export const urlDecodeParam = scalarFunction({
  name: "URL_DECODE_PARAM",
  category: "URL",
  summary: "Undoes URL_ENCODE_PARAM.",
  overloads: [
    overload([TEXT], STRING, (text) => {
      if (/%(?![\da-f]{2})/i.test(text)) throw new ValueError("a % is not followed by two hex digits");
      return percentDecode(text.replaceAll("+", " "));
    }),
  ],
  examples: [
    { sql: "URL_DECODE_PARAM('1%2B1+%3D+%C3%A9')", result: "1+1 = é" },
    { sql: "URL_DECODE_PARAM('100%')", result: null },
  ],
});
