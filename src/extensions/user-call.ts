import { ValueError } from "../types/value.ts";

/** A promise is never a result. Its rejection is handled here, since it would otherwise end the process. */
export function synchronous<Result>(result: Result): Result {
  if (!(result instanceof Promise)) return result;
  result.catch(() => {});
  throw new ValueError("it gave a promise, and must be synchronous");
}

/** What users' code threw, as an error that spoils one value or record. */
export function userFailure(label: string, error: unknown): ValueError {
  // JSON.parse, BigInt and RegExp quote their input, and the processing log holds no row contents.
  if (error instanceof SyntaxError) return new ValueError(`${label}: SyntaxError`);
  if (error instanceof Error) return new ValueError(`${label}: ${error.message}`);
  return new ValueError(`${label}: ${typeof error === "string" ? error : "it threw something that is not an Error"}`);
}

/** Gives a function that throws nothing but `ValueError`, under `label`. */
export function labelled<Args extends unknown[], Result>(
  label: string,
  body: (...args: Args) => Result,
): (...args: Args) => Result {
  return (...args) => {
    try {
      return body(...args);
    } catch (error) {
      throw userFailure(label, error);
    }
  };
}
