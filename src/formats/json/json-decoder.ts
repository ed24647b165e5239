import { Code } from "../../codegen/code.ts";
import { parseJson } from "../../types/json.ts";
import { type Field, type SqlType, structOf } from "../../types/sql-type.ts";
import { type Value, ValueError } from "../../types/value.ts";
import { type ColumnUse, type Decoder, type Encoding, TextSpan } from "../format.ts";
import { readNumberCall } from "../plain-numbers.ts";
import { FieldNames } from "./field-names.ts";
import { giveUp, JsonScanner, OPEN_ARRAY, OPEN_OBJECT } from "./json-scanner.ts";
import { convertJson, RECORD_DIALECT } from "./json-values.ts";

/** A field that is read, and its place in the row. */
type Wanted = Field & Readonly<{ index: number; use: ColumnUse }>;

/** Declares a function of no arguments, and gives a call of it. */
function declare(code: Code, body: () => void): string {
  const name = code.name("read");
  code.block(`function ${name}()`, body);
  return `${name}()`;
}

/** Reads an object into one variable for each of `fields`, and gives the expressions of their values. */
function readFields(code: Code, fields: readonly Wanted[], reads: readonly string[], depth: number): string[] {
  const fieldNames = new FieldNames(new Map(fields.map(({ name }, position) => [name, position])));
  const names = code.constant(fieldNames, "names");
  const values = fields.map(() => code.local("value", "undefined"));
  code.block(`for (let name = ${names}.start; (name = ${names}.after(name, input)) !== undefined; )`, () =>
    code.block("switch (name.field)", () => {
      values.forEach((value, position) => {
        // Which of two values for one field wins is the general parser's business.
        const read = `${value} === undefined ? ${reads[position]} : ${code.helper(giveUp)}()`;
        code.line(`case ${position}: ${value} = ${read}; break;`);
      });
      code.line(`default: input.skip(${depth + 1});`);
    }),
  );
  return values.map((value) => `${value} ?? null`);
}

function readItems(code: Code, open: number, empty: string, add: string): string {
  return declare(code, () => {
    code.line(`const items = ${empty};`);
    code.line(`for (let more = input.enter(${open}); more; more = input.more(${open})) items.${add};`);
    code.line("return items;");
  });
}

/** The call that reads a string or number in its plainest form, or gives `undefined` and stays in place. */
function readPlain(code: Code, type: SqlType, use: ColumnUse): string | undefined {
  if (type.kind !== "STRING") return readNumberCall(code, type);
  return use === "span" ? `input.span(${code.constant(new TextSpan(), "span")})` : "input.text()";
}

function readPresent(code: Code, type: SqlType, use: ColumnUse, depth: number): string {
  switch (type.kind) {
    case "BOOLEAN":
      return "input.boolean()";
    case "ARRAY":
      return readItems(code, OPEN_ARRAY, "[]", `push(${readValue(code, type.element, "value", depth + 1)})`);
    case "MAP": {
      const read = readValue(code, type.value, "value", depth + 1);
      return readItems(code, OPEN_OBJECT, "new Map()", `set(input.name(), ${read})`);
    }
    case "STRUCT": {
      const fields = type.fields.map((field, index): Wanted => ({ ...field, index, use: "value" }));
      const reads = fields.map((field) => readValue(code, field.type, "value", depth + 1));
      return declare(code, () => code.line(`return [${readFields(code, fields, reads, depth).join(", ")}];`));
    }
    default: {
      const plain = readPlain(code, type, use);
      const general = `input.convert(${code.constant(type, "type")}, ${depth})`;
      return plain ? `${plain} ?? ${general}` : general;
    }
  }
}

/** The expression that reads a value inside `depth` arrays and objects. Declares the functions that it calls. */
function readValue(code: Code, type: SqlType, use: ColumnUse, depth: number): string {
  const plain = readPlain(code, type, use);
  const any = `(input.takeNull() ? null : ${readPresent(code, type, use, depth)})`;
  return plain ? `(${plain} ?? ${any})` : any;
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

function documentText(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new ValueError("invalid JSON: the bytes are not UTF-8");
  }
}

/** Defines the format: the generated decoder must agree with it, or give up. */
function generalDecoder(wanted: readonly Wanted[], unwrapped: boolean): Decoder {
  const rowType = structOf(wanted);
  return (bytes, start, end, row) => {
    const json = parseJson(documentText(bytes.subarray(start, end)));
    const object = unwrapped || json === null ? new Map(wanted.map(({ name }) => [name, json])) : json;
    const values = convertJson(object, rowType, RECORD_DIALECT) as Value[];
    for (const [position, { index }] of wanted.entries()) row[index] = values[position];
    return json !== null;
  };
}

export function jsonDecoder({ columns, unwrapped }: Encoding, uses: readonly ColumnUse[]): Decoder {
  if (columns.length === 0) return () => true;
  const wanted = columns
    .map((column, index): Wanted => ({ ...column, index, use: uses[index] }))
    .filter(({ use }) => use !== "skip");
  const code = new Code();
  code.line(`const input = ${code.constant(new JsonScanner(), "scanner")};`);
  const reads = wanted.map(({ type, use }) => readValue(code, type, use, unwrapped ? 0 : 1));
  code.block("return function (bytes, start, end, row)", () => {
    code.block("try", () => {
      code.line("input.open(bytes, start, end);");
      code.block(`if (bytes[start] !== ${OPEN_OBJECT} && input.takeNull())`, () => {
        for (const { index } of wanted) code.line(`row[${index}] = null;`);
        code.line("input.finish();");
        code.line("return false;");
      });
      if (unwrapped && wanted.length === 0) code.line("input.skip(0);");
      const values = unwrapped ? reads : readFields(code, wanted, reads, 0);
      for (const [position, { index }] of wanted.entries()) code.line(`row[${index}] = ${values[position]};`);
      code.line("input.finish();");
      code.line("return true;");
    });
    code.block("catch (error)", () => {
      code.line(`if (!(error instanceof ${code.constant(ValueError, "ValueError")})) throw error;`);
      code.line(`return ${code.constant(generalDecoder(wanted, unwrapped), "general")}(bytes, start, end, row);`);
    });
  });
  return code.run<Decoder>();
}
