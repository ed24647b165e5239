import { format } from "freshet";

const PAIR = /(\w+)=("(?:[^"\\]|\\.)*"|\S*)/g;

/** Lines such as `message="too hot" mute_ms=500`. Text in a whole-number column is converted. */
export const logfmt = format({
  name: "LOGFMT",
  validate(columns) {
    const bad = columns.find(({ name, type }) => !/^\w+$/.test(name) || !["STRING", "INTEGER"].includes(type.kind));
    if (bad) throw new Error(`${bad.name} must be a STRING or INTEGER with a plain name`);
  },
  decode: (bytes) =>
    Object.fromEntries(
      Array.from(bytes.toString().matchAll(PAIR), ([, name, text]) => [
        name,
        text[0] === '"' ? JSON.parse(text) : text,
      ]),
    ),
  encode: (row) =>
    Buffer.from(
      Object.entries(row)
        .flatMap(([name, value]) => (value === null ? [] : `${name.toLowerCase()}=${JSON.stringify(value)}`))
        .join(" "),
    ),
});
