import { ValueError } from "../../types/value.ts";

/** The longest STRING or BYTES value that a function builds from smaller arguments. */
export const MAX_BUILT_LENGTH = 16 * 1024 * 1024;

export function checkBuiltLength(length: number): void {
  if (length > MAX_BUILT_LENGTH) throw new ValueError(`the result would be longer than ${MAX_BUILT_LENGTH}`);
}

export const MAX_SERIES_LENGTH = 1_000_000;
