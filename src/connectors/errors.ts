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

/** For where there is no statement to point at. */
export function withHint(error: unknown): string {
  const { message = "", hint } = error instanceof Error ? (error as ConnectorError) : {};
  return hint ? `${message}. ${hint}` : message || causeOf(error);
}
