/** Generates the decoder for one message. The columns' types drive it, so a recursive schema ends. */
import { type Code, generateFunction } from "../../codegen/code.ts";
import { type Field, STRING, type StructType } from "../../types/sql-type.ts";
import { fromStored, mismatch, type Place } from "../binary/conversion.ts";
import { type ColumnUse, type Decoder, TextSpan } from "../format.ts";
import { type Binding, bind, entryColumns } from "./bindings.ts";
import { entryOf, enumOf, messageOf, type ProtoField, type ProtoMessage, type ProtoSchema } from "./proto-file.ts";
import { ProtoReader } from "./proto-reader.ts";
import { SCALARS, tagOf, WIRE, wireOf, zeroSource } from "./scalars.ts";
import { storedType, WELL_KNOWN } from "./well-known.ts";

const nulls = (fields: readonly Field[]): string => `[${fields.map(() => "null").join(", ")}]`;

class DecoderWriter {
  readonly reader: string;

  constructor(
    private readonly code: Code,
    private readonly schema: ProtoSchema,
  ) {
    this.reader = code.constant(new ProtoReader(), "reader");
  }

  /** Reads fields up to the reader's `end` into `row`, whose wanted columns start as NULL. */
  fields(message: ProtoMessage, row: string, columns: readonly Field[], uses: readonly ColumnUse[] = []): void {
    const { code, reader } = this;
    const bindings = bind(message, columns).filter(({ index }) => uses[index] !== "skip");
    for (const binding of bindings) this.initial(binding, row);
    code.block(`while (${reader}.at < ${reader}.end)`, () => {
      const tag = code.local("tag", `${reader}.size()`);
      code.block(`switch (${tag})`, () => {
        for (const binding of bindings) {
          const { field, index, member } = binding;
          const rivals = field.oneof === undefined ? [] : bindings.filter((other) => other.field.oneof === field.oneof);
          this.cases(binding, row, uses[index] === "span", (value) => {
            for (const rival of new Set(rivals.map((other) => other.index)))
              if (rival !== index) code.line(`${row}[${rival}] = null;`);
            if (member === undefined) code.line(`${row}[${index}] = ${value};`);
            else
              code.line(
                `(${row}[${index}] = ${nulls((columns[index].type as StructType).fields)})[${member}] = ${value};`,
              );
          });
        }
        code.line(`default: ${reader}.skip(${tag});`);
      });
    });
    for (const binding of bindings) this.absent(binding, row);
  }

  private initial({ field, index, place }: Binding, row: string): void {
    if (field.label !== "repeated") return;
    if (place.type.kind === "ARRAY") this.code.line(`${row}[${index}] = [];`);
    if (place.type.kind === "MAP") this.code.line(`${row}[${index}] = new Map();`);
  }

  private absent({ field, index, place }: Binding, row: string): void {
    const { code } = this;
    if (field.label !== "implicit" || messageOf(this.schema, field)) return;
    const stored = SCALARS.get(field.type)?.sql ?? STRING;
    const symbol = enumOf(this.schema, field)?.values[0].name;
    const zero = symbol === undefined ? zeroSource(stored) : code.constant(symbol, "symbol");
    code.line(`${row}[${index}] ??= ${fromStored(code, zero, stored, place)};`);
  }

  /** Writes the field's branches of the switch over tags. `assign` stores a value that is not repeated. */
  private cases({ field, index, place }: Binding, row: string, span: boolean, assign: (value: string) => void): void {
    const { code, reader } = this;
    const wire = wireOf(this.schema, field);
    const on = (type: number, body: () => void): void => {
      code.block(`case ${tagOf(field.number, type)}:`, body);
      code.line("break;");
    };
    const [entry, pair] = [entryOf(this.schema, field), entryColumns(place)];
    if (field.label !== "repeated") on(wire, () => assign(this.value(field, place, span)));
    else if (entry && pair) {
      on(wire, () => {
        const parts = this.struct(entry, pair);
        code.line(`${row}[${index}].set(${parts}[0] ?? "", ${parts}[1]);`);
      });
    } else if (place.type.kind === "ARRAY") {
      const item = { name: place.name, type: place.type.element };
      const push = (): void => code.line(`${row}[${index}].push(${this.value(field, item, false)});`);
      on(wire, push);
      if (wire !== WIRE.sized)
        on(WIRE.sized, () => this.sized(() => code.block(`while (${reader}.at < ${reader}.end)`, push)));
    } else {
      for (const type of new Set([wire, WIRE.sized]))
        on(type, () => code.line(`${mismatch(code, place, "a repeated field")};`));
    }
  }

  private sized(body: () => void): void {
    const outer = this.code.local("outer", `${this.reader}.enter()`);
    body();
    this.code.line(`${this.reader}.end = ${outer};`);
  }

  private struct(message: ProtoMessage, columns: readonly Field[]): string {
    const struct = this.code.local("struct", nulls(columns));
    this.sized(() => this.fields(message, struct, columns));
    return struct;
  }

  /** An expression for one value of the field, after any lines that it needs. */
  private value(field: ProtoField, place: Place, span: boolean): string {
    const { code, reader, schema } = this;
    const message = messageOf(schema, field);
    const known = WELL_KNOWN.get(field.type);
    if (message && place.type.kind === "STRUCT") return this.struct(message, place.type.fields);
    if (known) {
      const stored = storedType(known, field, place.type);
      const value = `${code.helper(known.join)}(${this.struct(known.message, known.parts)}, ${code.constant(stored, "type")})`;
      return fromStored(code, value, stored, place);
    }
    if (message) return mismatch(code, place, "a message");
    const symbols = enumOf(schema, field)?.values.map(({ name, number }) => [number, name] as const);
    let read = `${reader}.${field.type}()`;
    if (symbols) read = `${reader}.symbol(${code.constant(new Map(symbols.reverse()), "symbols")})`;
    else if (field.type === "bytes") read = `${reader}.copy(${reader}.size())`;
    else if (field.type === "string") {
      read = span
        ? `${reader}.span(${reader}.size(), ${code.constant(new TextSpan(), "span")})`
        : `${reader}.text(${reader}.size())`;
    } else if (!SCALARS.has(field.type)) throw new Error("A Protobuf field's type was not resolved");
    return fromStored(code, read, SCALARS.get(field.type)?.sql ?? STRING, place);
  }
}

export function protobufDecoder(
  schema: ProtoSchema,
  message: ProtoMessage,
  columns: readonly Field[],
  uses: readonly ColumnUse[],
): Decoder {
  return generateFunction<Decoder>(["bytes", "start", "end", "row"], (code) => {
    const writer = new DecoderWriter(code, schema);
    code.line(`${writer.reader}.open(bytes, start, end);`);
    for (const [index, use] of uses.entries()) if (use !== "skip") code.line(`row[${index}] = null;`);
    writer.fields(message, "row", columns, uses);
    code.line("return true;");
  });
}
