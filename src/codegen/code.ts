let compilations = 0;

/**
 * Builds one JavaScript function from lines of text.
 *
 * Invariant: users' text never enters the source. Names, literals and helpers are passed in through `constant`.
 */
export class Code {
  private readonly lines: string[] = [];
  private readonly constants = new Map<unknown, string>();
  private names = 0;
  private depth = 0;

  /** A fresh identifier. `hint` is our own word, never a user's. */
  name(hint: string): string {
    return `${hint}_${this.names++}`;
  }

  /** The identifier under which generated code sees `value`. */
  constant(value: unknown, hint = "constant"): string {
    const name = this.constants.get(value) ?? this.name(hint);
    this.constants.set(value, name);
    return name;
  }

  /** The identifier of one of our own helper functions, named after it. */
  helper(helper: (...args: never[]) => unknown): string {
    return this.constant(helper, /^\w+$/.test(helper.name) ? helper.name : "helper");
  }

  line(text: string): void {
    this.lines.push("  ".repeat(this.depth) + text);
  }

  /** Declares a variable and returns its identifier. */
  local(hint: string, initial: string): string {
    const name = this.name(hint);
    this.line(`let ${name} = ${initial};`);
    return name;
  }

  /** Writes `head { … }`. */
  block(head: string, body: () => void): void {
    this.line(`${head} {`);
    this.depth++;
    body();
    this.depth--;
    this.line("}");
  }

  get source(): string {
    return this.lines.join("\n");
  }

  /** Runs the lines as a function body and gives what they return. */
  run<Result>(): Result {
    // Constants are `const` bindings so that the optimizer can fold and inline them.
    const bindings = `const [${[...this.constants.values()].join(", ")}] = constants;`;
    // V8 shares one compilation among equal sources, and then cannot specialize any of them to its constants.
    const unique = `// ${compilations++}`;
    return new Function("constants", `"use strict";\n${bindings}\n${this.source}\n${unique}`)([
      ...this.constants.keys(),
    ]);
  }
}

/** Generates a function whose lines `body` writes. */
export function generateFunction<Generated>(parameters: readonly string[], body: (code: Code) => void): Generated {
  const code = new Code();
  code.block(`return function (${parameters.join(", ")})`, () => body(code));
  return code.run<Generated>();
}
