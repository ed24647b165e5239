export type RunOptions = Readonly<{
  /** Statements go over HTTP, and records to the partition of their key. */
  isRest: boolean;
  /** Server settings for every case. */
  properties?: Readonly<Record<string, string>>;
}>;

/** `run` resolves with the text of an expected refusal, or else "". It rejects if the case fails. */
export type TestCase = Readonly<{ name: string; run(options: RunOptions): Promise<string> }>;

/** What happened is not what the case expects. */
export class Mismatch extends Error {}

/** The engine answered a statement with a diagnostic. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function fail(message: string): never {
  throw new Mismatch(message);
}

/** Runs `work`, which must be refused, and gives the diagnostic. A fault of the engine's is no refusal. */
export async function expectRefusal(work: () => Promise<unknown>, reason = "", status?: number): Promise<string> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal) || error.status >= 500 || /not (yet )?implemented/i.test(error.message))
      throw error;
    if (status !== undefined && status !== error.status)
      fail(`Expected HTTP status ${status}, got ${error.status}: ${error.message}`);
    return error.message;
  }
  return fail(`Expected a statement to be refused, but all ran. ${reason}`.trim());
}
