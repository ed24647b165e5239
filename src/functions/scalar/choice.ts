import { ValueError } from "../../types/value.ts";
import { memoize } from "../memoize.ts";

/** Reads an argument that names one of a few options, in any letter case. `options` has lower-case names. */
export function choice<Option extends NonNullable<unknown>>(
  what: string,
  options: Readonly<Record<string, Option>>,
): (name: string) => Option {
  const byName = new Map(Object.entries(options));
  return memoize((name: string) => {
    const option = byName.get(name.toLowerCase());
    if (option === undefined) throw new ValueError(`the ${what} must be one of ${[...byName.keys()].join(", ")}`);
    return option;
  });
}
