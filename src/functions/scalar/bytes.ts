import { hash } from "node:crypto";
import { BIGINT, BYTES, DOUBLE, INTEGER, type SqlType, STRING } from "../../types/sql-type.ts";
import { type Integer, integer, ValueError } from "../../types/value.ts";
import { type Example, overload, type ScalarFunction, scalarFunction } from "../declare.ts";
import { param } from "../pattern.ts";
import { choice } from "./choice.ts";

type Encoding = Readonly<{ toBytes(text: string): Buffer; toText(bytes: Buffer): string }>;

const TEXT = param("text", STRING);
const BINARY = param("bytes", BYTES);

function parseHex(text: string): Buffer {
  if (text.length % 2 !== 0 || /[^\da-f]/i.test(text)) throw new ValueError("the text is not pairs of hex digits");
  return Buffer.from(text, "hex");
}

function parseBase64(text: string): Buffer {
  const digits = /^([A-Za-z\d+/]*)={0,2}$/.exec(text.replace(/\r?\n/g, ""))?.[1];
  if (digits === undefined || digits.length % 4 === 1) throw new ValueError("the text is not base64");
  return Buffer.from(digits, "base64");
}

const UTF8: Encoding = { toBytes: (text) => Buffer.from(text), toText: (bytes) => bytes.toString() };
const BASE64: Encoding = { toBytes: parseBase64, toText: (bytes) => bytes.toString("base64") };
/** As in Java, what ASCII lacks is written as `?` and read as U+FFFD. */
const ASCII: Encoding = {
  toBytes: (text) => Buffer.from(text.replace(/\P{ASCII}/gu, "?")),
  toText: (bytes) => bytes.toString("latin1").replace(/\P{ASCII}/gu, "\ufffd"),
};

const encodingsWith = (hex: Encoding): ((name: string) => Encoding) =>
  choice("encoding", { hex, utf8: UTF8, ascii: ASCII, base64: BASE64 });

const bytesEncoding = encodingsWith({ toBytes: parseHex, toText: (bytes) => bytes.toString("hex").toUpperCase() });

/** ENCODE also reads hex literals, and writes lower case. */
const textEncoding = encodingsWith({
  toBytes(text) {
    if (text.startsWith("0x")) return parseHex((text.length % 2 === 0 ? "" : "0") + text.slice(2));
    return parseHex(/^x'(.*)'$/i.exec(text)?.[1] ?? text);
  },
  toText: (bytes) => bytes.toString("hex"),
});

export const toBytes = scalarFunction({
  name: "TO_BYTES",
  category: "BYTES",
  summary: "Gives the bytes that a string stands for in `hex`, `utf8`, `ascii` or `base64`.",
  overloads: [overload([TEXT, param("encoding", STRING)], BYTES, (text, name) => bytesEncoding(name).toBytes(text))],
  examples: [
    { sql: "TO_BYTES('cafe', 'hex')", result: "yv4=" },
    { sql: "TO_BYTES('tea', 'hex')", result: null },
  ],
});

export const fromBytes = scalarFunction({
  name: "FROM_BYTES",
  category: "BYTES",
  summary: "Writes bytes as a string in `hex`, `utf8`, `ascii` or `base64`.",
  overloads: [
    overload([BINARY, param("encoding", STRING)], STRING, (bytes, name) => bytesEncoding(name).toText(bytes)),
  ],
  examples: [{ sql: "FROM_BYTES(TO_BYTES('é', 'utf8'), 'hex')", result: "C3A9" }],
});

export const encode = scalarFunction({
  name: "ENCODE",
  category: "STRING",
  summary: "Converts a string between `hex`, `utf8`, `ascii` and `base64`. Hex may be written `0x1f` or `x'1f'`.",
  overloads: [
    overload([TEXT, param("from", STRING), param("to", STRING)], STRING, (text, from, to) =>
      textEncoding(to).toText(textEncoding(from).toBytes(text)),
    ),
  ],
  examples: [
    { sql: "ENCODE('Nile', 'utf8', 'hex')", result: "4e696c65" },
    { sql: "ENCODE('0x506f', 'hex', 'base64')", result: "UG8=" },
    { sql: "ENCODE('Rhône', 'ascii', 'utf8')", result: "Rh?ne" },
  ],
});

const isLittleEndian = choice("byte order", { big_endian: false, little_endian: true });

function numberFromBytes(
  name: string,
  type: SqlType,
  size: number,
  read: (bytes: Buffer, littleEndian: boolean) => Integer,
  example: Example,
): ScalarFunction {
  const body = (bytes: Buffer, order = "BIG_ENDIAN"): Integer => {
    if (bytes.length !== size) throw new ValueError(`the value must have ${size} bytes`);
    return read(bytes, isLittleEndian(order));
  };
  return scalarFunction({
    name,
    category: "BYTES",
    summary: `Reads exactly ${size} bytes as ${type.kind}. The order is \`BIG_ENDIAN\` unless \`LITTLE_ENDIAN\` is given.`,
    overloads: [overload([BINARY], type, body), overload([BINARY, param("order", STRING)], type, body)],
    examples: [example],
  });
}

export const intFromBytes = numberFromBytes(
  "INT_FROM_BYTES",
  INTEGER,
  4,
  (bytes, little) => (little ? bytes.readInt32LE() : bytes.readInt32BE()),
  { sql: "INT_FROM_BYTES(TO_BYTES('fffffffe', 'hex'))", result: -2 },
);

export const bigintFromBytes = numberFromBytes(
  "BIGINT_FROM_BYTES",
  BIGINT,
  8,
  (bytes, little) => integer(little ? bytes.readBigInt64LE() : bytes.readBigInt64BE()),
  { sql: "BIGINT_FROM_BYTES(TO_BYTES('0001000000000000', 'hex'), 'LITTLE_ENDIAN')", result: 256 },
);

export const doubleFromBytes = numberFromBytes(
  "DOUBLE_FROM_BYTES",
  DOUBLE,
  8,
  (bytes, little) => (little ? bytes.readDoubleLE() : bytes.readDoubleBE()),
  { sql: "DOUBLE_FROM_BYTES(TO_BYTES('3ff8000000000000', 'hex'))", result: 1.5 },
);

function hashFunction(name: string, hashOfAbc: string): ScalarFunction {
  const digest = (data: string | Buffer): string => hash(name, data, "hex");
  return scalarFunction({
    name,
    category: "STRING",
    summary: `Gives the ${name} hash of a string's UTF-8, or of bytes, in lower-case hex.`,
    overloads: [overload([TEXT], STRING, digest), overload([BINARY], STRING, digest)],
    examples: [{ sql: `${name}('abc')`, result: hashOfAbc }],
  });
}

export const md5 = hashFunction("MD5", "900150983cd24fb0d6963f7d28e17f72");
export const sha1 = hashFunction("SHA1", "a9993e364706816aba3e25717850c26c9cd0d89d");
export const sha256 = hashFunction("SHA256", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
