import { didYouMean } from "../types/nearest-name.ts";
import { nextToken, type Token } from "./lexer.ts";
import { refuse } from "./sql-error.ts";

export type Variables = ReadonlyMap<string, string>;

/** The text that variables may add to one statement. */
export const MAX_SUBSTITUTED_CHARACTERS = 4_000_000;

/** `${name}`, or `$${name}`, which stands for the text `${name}`. */
const REFERENCE = /\$(\$?)\{(\w+)\}/g;
const LITERAL_WORDS = new Set(["TRUE", "FALSE", "NULL"]);

/** The one name or literal that `value` spells, in the place of `template`. A word never becomes a keyword. */
function singleToken(template: Token, value: string): Token {
  const { start, end } = template;
  const written = value.trim();
  const sign = written.startsWith("-") ? "-" : "";
  const token = nextToken(written, sign.length);
  if (token.start === sign.length && token.end === written.length) {
    if (token.kind === "number") return { ...token, text: written, start, end };
    if (!sign && (token.kind === "word" || token.kind === "quotedName" || token.kind === "string")) {
      return { ...token, key: LITERAL_WORDS.has(token.key) ? token.key : "", start, end };
    }
  }
  return refuse(
    { span: { start, end } },
    `The value of ${template.text} is not a single name or literal`,
    `To use it as text, write '${template.text}'.`,
  );
}

/**
 * Fills in `${name}`. Values enter after lexing, so none can change the shape of a statement.
 * Inside quotes an undefined name stays text, since connector settings use the same notation.
 */
export function substituteVariables(tokens: readonly Token[], variables: Variables | undefined): Token[] {
  let values: Variables | undefined;
  let addedCharacters = 0;

  function fill({ kind, text, start, end }: Token): string {
    const where = { span: { start, end } };
    values ??= new Map([...(variables ?? [])].map(([name, value]) => [name.toUpperCase(), value]));
    return text.replace(REFERENCE, (reference, escaped: string, name: string) => {
      if (escaped) return reference.slice(1);
      const value = values?.get(name.toUpperCase());
      if (value === undefined && kind !== "template") return reference;
      if (value === undefined) {
        const hint = didYouMean(name, variables?.keys() ?? []) ?? `Define it first: DEFINE ${name} = '…';`;
        refuse(where, `Variable ${name} is not defined`, hint);
      }
      addedCharacters += value.length;
      if (addedCharacters > MAX_SUBSTITUTED_CHARACTERS) {
        refuse(where, `Variables add more than ${MAX_SUBSTITUTED_CHARACTERS} characters to this statement`);
      }
      return value;
    });
  }

  return tokens.map((token) => {
    if (token.kind === "template") return singleToken(token, fill(token));
    return variables && token.text.includes("${") ? { ...token, text: fill(token) } : token;
  });
}
