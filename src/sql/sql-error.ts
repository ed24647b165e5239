/** UTF-16 offsets into the text that the user sent; `end` is exclusive. */
export type Span = Readonly<{ start: number; end: number }>;

export type Diagnostic = Readonly<{ message: string; span?: Span; hint?: string }>;

/** A statement that we refuse. The message names the cause; position and hint travel beside it. */
export class SqlError extends Error {
  readonly span: Span | undefined;
  readonly hint: string | undefined;

  constructor({ message, span, hint }: Diagnostic) {
    super(message);
    this.span = span;
    this.hint = hint;
  }
}

/** Refuses the statement, pointing at `where`. */
export function refuse(where: { readonly span?: Span } | undefined, message: string, hint?: string): never {
  throw new SqlError({ message, span: where?.span, hint });
}
