/** Java's `.properties` format, read as UTF-8. */
import { readFileSync } from "node:fs";

const ESCAPES = new Map(Object.entries({ t: "\t", n: "\n", r: "\r", f: "\f" }));
const ENTRY = /^((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)$/s;

function unescaped(text: string): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, code: string | undefined, character: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES.get(character) ?? character),
  );
}

/** As Kafka does, drops the blanks around a value. */
export function parseProperties(text: string): Map<string, string> {
  const properties = new Map<string, string>();
  let entry = "";
  for (const line of `${text}\n`.split(/\r\n|\r|\n/).map((written) => written.trimStart())) {
    if (entry === "" && /^([#!]|$)/.test(line)) continue;
    const goesOn = /(?<!\\)(?:\\\\)*\\$/.test(line);
    entry += goesOn ? line.slice(0, -1) : line;
    if (goesOn) continue;
    const [, name, value] = ENTRY.exec(entry) as RegExpExecArray;
    properties.set(unescaped(name), unescaped(value.trimEnd()));
    entry = "";
  }
  return properties;
}

export function readPropertiesFile(path: string): Map<string, string> {
  return parseProperties(readFileSync(path, "utf8"));
}
