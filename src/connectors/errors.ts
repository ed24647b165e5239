/** A failure in words for users. `setting` is the one at fault, if any is. */
export class ConnectorError extends Error {
  constructor(
    message: string,
    readonly setting?: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** What went wrong at the bottom of it: `fetch`, for one, says only "fetch failed". */
export function causeOf(error: unknown): string {
  const { message, cause, code } = error as NodeJS.ErrnoException;
  return cause instanceof Error ? causeOf(cause) : message || code || String(error);
}
