import { isNested } from "../../types/common-type.ts";
import { type SqlType, typeText } from "../../types/sql-type.ts";
import { ValueError } from "../../types/value.ts";
import type { CallSite } from "../declare.ts";

/** The literal at `index`, which says how many values to keep. */
export function keptCount({ literals }: CallSite, index: number): number {
  const count = literals[index] as number;
  if (count < 1) throw new ValueError("the number of values to keep must be 1 or more");
  return count;
}

/** The type of the first argument, by which rows are ordered. */
export function orderedType({ types: [type] }: CallSite): SqlType {
  if (isNested(type)) throw new ValueError(`values of ${typeText(type)} have no order`);
  return type;
}
