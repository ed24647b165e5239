import { aggregateFunction } from "../declare.ts";
import { param, T } from "../pattern.ts";

export const attr = aggregateFunction({
  name: "ATTR",
  category: "AGGREGATE",
  summary: "Gives the one value that the group's rows share, NULLs aside, or NULL if they differ.",
  overloads: [
    {
      parameters: [param("value", T)],
      returns: T,
      bind: () => ({ ofDistinct: (values) => (values.size === 1 ? values.least() : null) }),
    },
  ],
  examples: [
    { sql: "ATTR(x)", over: ["'oslo'", "'oslo'"], result: "oslo" },
    { sql: "ATTR(x)", over: ["'oslo'", "'bergen'"], result: null },
  ],
});
