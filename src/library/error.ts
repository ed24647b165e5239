/** A refusal or failure, alike from an embedded engine and from a server. */
export class FreshetError extends Error {
  override readonly name = "FreshetError";

  /** `code` is ksqlDB's, whose first three digits are the HTTP status; it is absent if no answer came. */
  constructor(
    message: string,
    readonly code?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const BAD_REQUEST = 40000;
