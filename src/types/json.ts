import { ValueError } from "./value.ts";

/** A number as it was written, so that no digit is lost. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

/** Objects are maps, so that users' names never become properties. */
export type Json = null | boolean | string | JsonNumber | Json[] | Map<string, Json>;

/** How many arrays and objects may enclose a value. */
export const MAX_JSON_DEPTH = 1000;

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const WORD = /true|false|null/y;

export function invalidJson(cause: string, position: number): ValueError {
  return new ValueError(`invalid JSON at position ${position}: ${cause}`);
}

export const TOO_DEEP = `it nests more than ${MAX_JSON_DEPTH} levels deep`;

class JsonParser {
  private at = 0;

  constructor(private readonly text: string) {}

  document(): Json {
    const json = this.value(0);
    if (this.peek() !== "") throw invalidJson("expected the end of the text", this.at);
    return json;
  }

  /** Skips white space and gives the next character, or "" at the end. */
  private peek(): string {
    for (; ; this.at++) {
      const next = this.text.charAt(this.at);
      if (next !== " " && next !== "\n" && next !== "\r" && next !== "\t") return next;
    }
  }

  private accept(character: string): boolean {
    if (this.peek() !== character) return false;
    this.at++;
    return true;
  }

  private token(pattern: RegExp, expected: string): string {
    const start = this.at;
    pattern.lastIndex = start;
    if (!pattern.test(this.text)) throw invalidJson(`expected ${expected}`, start);
    this.at = pattern.lastIndex;
    return this.text.slice(start, this.at);
  }

  value(depth: number): Json {
    const first = this.peek();
    if (first === '"') return this.string();
    if (first === "[" || first === "{") {
      if (depth >= MAX_JSON_DEPTH) throw invalidJson(TOO_DEEP, this.at);
      this.at++;
      return first === "[" ? this.array(depth + 1) : this.object(depth + 1);
    }
    if (first < "a") return new JsonNumber(this.token(NUMBER, "a value"));
    const word = this.token(WORD, "a value");
    return word === "null" ? null : word === "true";
  }

  private string(): string {
    const start = this.at++;
    let escaped = false;
    for (let unit = this.text.charCodeAt(this.at); unit !== 0x22; unit = this.text.charCodeAt(this.at)) {
      if (unit === 0x5c) {
        this.token(ESCAPE, "a valid escape");
        escaped = true;
      } else if (unit >= 0x20) this.at++;
      else throw invalidJson("expected a closing quote", this.at);
    }
    this.at++;
    return escaped ? JSON.parse(this.text.slice(start, this.at)) : this.text.slice(start + 1, this.at - 1);
  }

  private array(depth: number): Json[] {
    const items: Json[] = [];
    if (this.accept("]")) return items;
    do items.push(this.value(depth));
    while (this.accept(","));
    if (!this.accept("]")) throw invalidJson("expected a comma or ]", this.at);
    return items;
  }

  private object(depth: number): Map<string, Json> {
    const members = new Map<string, Json>();
    if (this.accept("}")) return members;
    do {
      if (this.peek() !== '"') throw invalidJson("expected a field name", this.at);
      const name = this.string();
      if (!this.accept(":")) throw invalidJson("expected a colon", this.at);
      members.set(name, this.value(depth));
    } while (this.accept(","));
    if (!this.accept("}")) throw invalidJson("expected a comma or }", this.at);
    return members;
  }
}

/** Reads RFC 8259 text. Of two fields with one name the last wins. Errors hold nothing of the text. */
export function parseJson(text: string): Json {
  return new JsonParser(text).document();
}

/** Reads the value that a text starts with, and ignores whatever follows it. */
export function parseLeadingJson(text: string): Json {
  return new JsonParser(text).value(0);
}

/** Testing this costs far less than a call of `JSON.stringify`. */
const NEEDS_NO_ESCAPE = /^[ !#-[\]-\ud7ff]*$/;

export function jsonString(text: string): string {
  return NEEDS_NO_ESCAPE.test(text) ? `"${text}"` : JSON.stringify(text);
}

/** Compact text. */
export function jsonText(json: Json): string {
  if (typeof json === "string") return jsonString(json);
  if (json instanceof JsonNumber) return json.text;
  if (Array.isArray(json)) return `[${json.map(jsonText).join(",")}]`;
  if (!(json instanceof Map)) return JSON.stringify(json);
  return `{${Array.from(json, ([name, member]) => `${jsonString(name)}:${jsonText(member)}`).join(",")}}`;
}
