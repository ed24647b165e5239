import { BYTES, INTEGER, STRING } from "../../types/sql-type.ts";
import { overload, scalarFunction } from "../declare.ts";
import { param } from "../pattern.ts";

export const len = scalarFunction({
  name: "LEN",
  category: "STRING",
  summary: "Gives the length of a string in UTF-16 code units, or of a BYTES value in bytes.",
  overloads: [
    overload([param("text", STRING)], INTEGER, (text) => text.length),
    overload([param("bytes", BYTES)], INTEGER, (bytes) => bytes.length),
  ],
  examples: [{ sql: "LEN('river')", result: 5 }],
});
