/** Generates the decoder for one writer's schema. The columns' types drive it, so a recursive schema ends. */
import { type Code, generateFunction } from "../../codegen/code.ts";
import { BIGINT, type Field, type SqlType } from "../../types/sql-type.ts";
import { fromStored, mismatch, type Place, refusal } from "../binary/conversion.ts";
import { type ColumnUse, type Decoder, type Encoding, TextSpan } from "../format.ts";
import { matchColumns } from "../registry/schema-columns.ts";
import { AvroReader, fixedWidth } from "./avro-reader.ts";
import {
  AVRO_STRING,
  type AvroRecord,
  type AvroScalar,
  type AvroType,
  type AvroUnion,
  entryFields,
  unionMembers,
} from "./avro-schema.ts";

/** Where a value goes: `into` is a variable or an array's element in the generated code. */
type Target = Place & Readonly<{ into: string; span?: boolean }>;

class DecoderWriter {
  readonly reader: string;

  constructor(private readonly code: Code) {
    this.reader = code.constant(new AvroReader(), "reader");
  }

  /** Reads the record that holds the columns, which may stand in a union. */
  row(type: AvroType, columns: readonly Field[], uses: readonly ColumnUse[]): void {
    if (type.kind === "union") this.branches(type, (branch) => this.row(branch, columns, uses));
    else if (type.kind === "record") this.fields(type, "row", columns, uses);
    else if (type.kind === "null") this.code.line("return false;");
    else this.code.line(`${refusal(this.code, `the record is an Avro ${type.kind}, with no record around it`)};`);
  }

  value(type: AvroType, target: Target): void {
    const { code } = this;
    const { into, type: wanted } = target;
    const entry = wanted.kind === "MAP" ? entryFields(type) : undefined;
    if (type.kind === "null") code.line(`${into} = null;`);
    else if (type.kind === "union") this.union(type, target);
    else if ("sql" in type) code.line(`${into} = ${this.scalar(type, target)};`);
    else if (type.kind === "record" && wanted.kind === "STRUCT") {
      this.fields(type, this.struct(target, wanted.fields), wanted.fields);
    } else if (type.kind === "array" && wanted.kind === "ARRAY") {
      const items = code.local("items", `${into} = []`);
      this.blocks(() => code.line(`${items}.push(${this.local(type.items, target, wanted.element)});`));
    } else if (wanted.kind === "MAP" && (entry || type.kind === "map")) {
      const [key, value] = entry?.map((field) => field.type) ?? [AVRO_STRING, (type as { items: AvroType }).items];
      const map = code.local("map", `${into} = new Map()`);
      this.blocks(() =>
        code.line(`${map}.set(${this.local(key, target, wanted.key)}, ${this.local(value, target, wanted.value)});`),
      );
    } else code.line(`${mismatch(code, target, `an Avro ${type.kind}`)};`);
  }

  private local(type: AvroType, { name }: Place, wanted: SqlType): string {
    const into = this.code.local("item", "null");
    this.value(type, { name, type: wanted, into });
    return into;
  }

  private struct({ into }: Target, fields: readonly Field[]): string {
    return this.code.local("struct", `${into} = [${fields.map(() => "null").join(", ")}]`);
  }

  private fields(record: AvroRecord, row: string, columns: readonly Field[], uses: readonly ColumnUse[] = []): void {
    const matched = matchColumns(
      record.fields.map(({ name }) => name),
      columns,
    );
    for (const [position, { type }] of record.fields.entries()) {
      const index = matched[position];
      if (index < 0 || uses[index] === "skip") this.skip(type);
      else this.value(type, { ...columns[index], into: `${row}[${index}]`, span: uses[index] === "span" });
    }
    for (const [index, use] of uses.entries()) {
      if (use !== "skip" && !matched.includes(index)) this.code.line(`${row}[${index}] = null;`);
    }
  }

  private union(type: AvroUnion, target: Target): void {
    const members = unionMembers(type, target.type);
    this.branches(type, (branch, position) => {
      if (!members || branch.kind === "null") return this.value(branch, target);
      const index = members.indexes[position];
      const struct = this.struct(target, members.fields);
      return index < 0
        ? this.skip(branch)
        : this.value(branch, { ...members.fields[index], into: `${struct}[${index}]` });
    });
  }

  private branches({ branches }: AvroUnion, each: (branch: AvroType, position: number) => void): void {
    const { code } = this;
    const choice = code.local("branch", `${this.reader}.choice(${branches.length})`);
    for (const [position, branch] of branches.entries()) {
      code.block(`${position > 0 ? "else " : ""}if (${choice} === ${position})`, () => each(branch, position));
    }
  }

  private blocks(item: () => void): void {
    const left = this.code.name("left");
    const block = `${this.reader}.block()`;
    this.code.block(`for (let ${left} = ${block}; ${left} > 0; ${left} = ${left} - 1 || ${block})`, item);
  }

  private length(type: AvroType): string {
    return String(fixedWidth(type) ?? `${this.reader}.zigzag32()`);
  }

  private skip(type: AvroType): void {
    const { code, reader } = this;
    if (type.kind === "null") return;
    if (type.kind === "union") this.branches(type, (branch) => this.skip(branch));
    else if (!("sql" in type)) code.line(`${reader}.skip(${code.constant(type, "type")}, 0);`);
    else if (["int", "long", "enum"].includes(type.kind)) code.line(`${reader}.skipVarint();`);
    else code.line(`${reader}.advance(${this.length(type)});`);
  }

  private scalar(type: AvroScalar, target: Target): string {
    const { code, reader } = this;
    if (type.kind === "string" && target.span) {
      return `${reader}.span(${this.length(type)}, ${code.constant(new TextSpan(), "span")})`;
    }
    const isTime = target.type.kind === "TIMESTAMP" || target.type.kind === "TIME";
    const read = type.perMs && isTime ? `${reader}.fineTime(${type.perMs})` : this.stored(type);
    // A long may be too large for a TIMESTAMP, so it is converted like any BIGINT.
    return fromStored(code, read, target.type.kind === "TIMESTAMP" && type.kind === "long" ? BIGINT : type.sql, target);
  }

  private stored(type: AvroScalar): string {
    const { code, reader } = this;
    switch (type.kind) {
      case "int":
        return `${reader}.zigzag32()`;
      case "long":
        return `${reader}.zigzag()`;
      case "enum":
        return `${code.constant(type.symbols, "symbols")}[${reader}.choice(${type.symbols.length})]`;
      case "string":
        return `${reader}.text(${this.length(type)})`;
      case "bytes":
      case "fixed":
        return `${reader}.${type.sql.kind === "DECIMAL" ? "unscaled" : "copy"}(${this.length(type)})`;
      default:
        return `${reader}.${type.kind}()`;
    }
  }
}

export function avroDecoder(root: AvroType, { columns, unwrapped }: Encoding, uses: readonly ColumnUse[]): Decoder {
  return generateFunction<Decoder>(["bytes", "start", "end", "row"], (code) => {
    const writer = new DecoderWriter(code);
    code.line(`${writer.reader}.open(bytes, start, end);`);
    if (unwrapped) {
      const into = code.local("value", "null");
      writer.value(root, { ...columns[0], into, span: uses[0] !== "value" && columns[0].type.kind === "STRING" });
      if (uses[0] !== "skip") code.line(`row[0] = ${into};`);
      code.line(`return ${into} !== null;`);
    } else {
      writer.row(root, columns, uses);
      code.line("return true;");
    }
  });
}
