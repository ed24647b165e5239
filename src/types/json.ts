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

const [QUOTE, BACKSLASH, COMMA, COLON, LETTER_A] = [0x22, 0x5c, 0x2c, 0x3a, 0x61];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const END = -1;

/** An array or object that has begun. `name` is that of the member which is being read. */
type Open = { readonly items: Json[] | Map<string, Json>; readonly close: number; name: string; readonly outer?: Open };

class JsonParser {
  private at = 0;

  constructor(private readonly text: string) {}

  document(): Json {
    const json = this.value();
    if (this.peek() !== END) throw invalidJson("expected the end of the text", this.at);
    return json;
  }

  /** A loop, because V8 inlines a recursive parser into itself, and then spends most of a second on compiling it. */
  value(): Json {
    let open: Open | undefined;
    for (let depth = 0; ; ) {
      if (open?.close === CLOSE_OBJECT) open.name = this.name();
      const first = this.peek();
      let json: Json;
      if (first === OPEN_ARRAY || first === OPEN_OBJECT) {
        if (depth >= MAX_JSON_DEPTH) throw invalidJson(TOO_DEEP, this.at);
        this.at++;
        const close = first === OPEN_ARRAY ? CLOSE_ARRAY : CLOSE_OBJECT;
        json = first === OPEN_ARRAY ? [] : new Map();
        if (this.peek() !== close) {
          open = { items: json, close, name: "", outer: open };
          depth++;
          continue;
        }
        this.at++;
      } else json = this.scalar(first);
      for (; open && !this.add(open, json); open = open.outer, depth--) json = open.items;
      if (!open) return json;
    }
  }

  /** Adds an item, passes what follows it, and says whether that was a comma. */
  private add({ items, close, name }: Open, item: Json): boolean {
    if (Array.isArray(items)) items.push(item);
    else items.set(name, item);
    const next = this.peek();
    if (next !== COMMA && next !== close)
      throw invalidJson(`expected a comma or ${String.fromCharCode(close)}`, this.at);
    this.at++;
    return next === COMMA;
  }

  /** Skips white space and gives the next character's code. */
  private peek(): number {
    for (const { text } = this; this.at < text.length; this.at++) {
      const next = text.charCodeAt(this.at);
      if (next !== 0x20 && next !== 0x0a && next !== 0x0d && next !== 0x09) return next;
    }
    return END;
  }

  private token(pattern: RegExp, expected: string): string {
    const start = this.at;
    pattern.lastIndex = start;
    if (!pattern.test(this.text)) throw invalidJson(`expected ${expected}`, start);
    this.at = pattern.lastIndex;
    return this.text.slice(start, this.at);
  }

  private scalar(first: number): Json {
    if (first === QUOTE) return this.string();
    if (first < LETTER_A) return new JsonNumber(this.token(NUMBER, "a value"));
    const word = this.token(WORD, "a value");
    return word === "null" ? null : word === "true";
  }

  /** Passes the colon too. */
  private name(): string {
    if (this.peek() !== QUOTE) throw invalidJson("expected a field name", this.at);
    const name = this.string();
    if (this.peek() !== COLON) throw invalidJson("expected a colon", this.at);
    this.at++;
    return name;
  }

  private string(): string {
    const { text } = this;
    const start = this.at++;
    let escaped = false;
    for (;;) {
      const unit = text.charCodeAt(this.at);
      if (unit === QUOTE) break;
      if (unit === BACKSLASH) {
        this.token(ESCAPE, "a valid escape");
        escaped = true;
      } else if (unit >= 0x20) this.at++;
      else throw invalidJson("expected a closing quote", this.at);
    }
    this.at++;
    return escaped ? JSON.parse(text.slice(start, this.at)) : text.slice(start + 1, this.at - 1);
  }
}

/** Reads RFC 8259 text. Of two fields with one name the last wins. Errors hold nothing of the text. */
export function parseJson(text: string): Json {
  return new JsonParser(text).document();
}

/** Reads the value that a text starts with, and ignores whatever follows it. */
export function parseLeadingJson(text: string): Json {
  return new JsonParser(text).value();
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
