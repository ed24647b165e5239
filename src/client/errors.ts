import type { Diagnostic } from "../sql/sql-error.ts";
import type { Entity } from "./entities.ts";

/** ksqlDB's error object, with what Freshet adds to it. */
export type ErrorBody = Readonly<{
  error_code?: number;
  message?: string;
  statementText?: string;
  /** The replies to the statements that had already run. */
  entities?: readonly Entity[];
  diagnostic?: Readonly<{ message: string; hint?: string; start: number; end: number }>;
  /** Of a bulk insert: how many rows were stored, the 0-based index of the refused one, and its column. */
  stored?: number;
  row?: number;
  column?: string;
}>;

/** The server refused a request, or failed while it answered. */
export class ServerError extends Error {
  /** ksqlDB's code, whose first three digits are the HTTP status. */
  readonly code: number;

  constructor(
    readonly body: ErrorBody,
    status = 500,
  ) {
    super(body.message ?? `The server answered with status ${status}`);
    this.code = body.error_code ?? status * 100;
  }

  /** The place in the SQL that was sent, if the server names one. */
  get diagnostic(): (Required<Pick<Diagnostic, "span">> & Diagnostic) | undefined {
    if (!this.body.diagnostic) return undefined;
    const { message, hint, start, end } = this.body.diagnostic;
    return { message, hint, span: { start, end } };
  }
}

/** No whole answer came, so a request that was sent may or may not have taken effect. */
export class ConnectionError extends Error {}
