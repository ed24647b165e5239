import { fieldText } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import type { Format } from "../format.ts";

/** No columns: whatever a record holds is ignored, and null is written. */
export const noneFormat: Format = {
  name: "NONE",
  options: [],
  wrapping: "unwrapped",
  writesSpans: false,

  validate({ columns }) {
    if (columns.length === 0) return;
    throw new ValueError(`The NONE format holds no columns, but there are: ${columns.map(fieldText).join(", ")}`);
  },

  decoder: () => () => true,
  encoder: () => () => false,
};
