import { ByteWriter } from "../../bytes/byte-writer.ts";
import { encoderFor } from "../../dataflow/record-encoder.ts";
import type { Encoding } from "../../formats/format.ts";
import { formatNamed } from "../../formats/formats.ts";
import { convertJson, RECORD_DIALECT } from "../../formats/json/json-values.ts";
import { rootType } from "../../formats/registry/schema-columns.ts";
import { inField } from "../../formats/scalar-text.ts";
import type { LogRecord } from "../../log/record-batch.ts";
import type { Layout } from "../../planner/catalog.ts";
import type { Resources } from "../../runtime/resources.ts";
import { jsonText } from "../../types/json.ts";
import { type SqlType, sameType } from "../../types/sql-type.ts";
import { type Row, ValueError } from "../../types/value.ts";
import type { ConnectorRecord, Host } from "../connector.ts";
import type { Converter, Converters, Side } from "./converters.ts";
import { type Datum, fieldsOf, findNamed, NO_DATUM, plainText, structDatum, structured } from "./datum.ts";
import { envelopeText } from "./json-envelope.ts";

export type WriterHost = Pick<Host, "layoutOf" | "withWriterSchema"> &
  Readonly<{ resources: Pick<Resources, "formats" | "schemas"> }>;

type Write = (datum: Datum) => Buffer | null;

/** How one side of a topic was last written. It serves for as long as the rest stays the same. */
type Prepared = Pick<Datum, "type" | "name"> & Readonly<{ declared: Encoding | undefined; write: Write }>;

const KAFKA_KINDS: readonly SqlType["kind"][] = ["INTEGER", "BIGINT", "DOUBLE", "STRING", "BYTES"];
const TEXT_FORMATS = ["JSON", "DELIMITED", "KAFKA"];

/** A source that gives no key leaves it to the value's fields that are named like the key columns. */
function keyFromValue(value: Datum, { key }: Layout): Datum {
  const isObject = value.isVerbatim ? /^\s*\{/.test(value.json as string) : value.json instanceof Map;
  if (!isObject || key.columns.length === 0) return NO_DATUM;
  const fields = fieldsOf(value);
  const found = key.columns.flatMap(({ name }) => findNamed(fields, name) ?? []);
  return found.length === key.columns.length ? structDatum(found) : NO_DATUM;
}

/** Turns a source's records into bytes. */
export class RecordWriter {
  private readonly prepared = new Map<string, Prepared>();
  private readonly out = new ByteWriter();

  constructor(
    private readonly converters: Converters,
    private readonly host: WriterHost,
  ) {}

  /** Throws `ValueError`. */
  async write({ topic, key, value, timestamp }: ConnectorRecord): Promise<LogRecord> {
    const layout = this.host.layoutOf(topic);
    const keyed = layout?.key.columns.length && !layout.window ? layout : undefined;
    const derivesKey = key.json === null && keyed && !this.converters.key;
    return {
      key: await this.writeSide(topic, "key", derivesKey ? keyFromValue(value, keyed) : key, keyed?.key),
      value: await this.writeSide(topic, "value", value, layout?.value),
      timestamp,
    };
  }

  private async writeSide(topic: string, side: Side, datum: Datum, declared?: Encoding): Promise<Buffer | null> {
    if (datum.json === null) return null;
    const { type, name } = datum;
    try {
      let known = this.prepared.get(`${side} ${topic}`);
      const isSameType = known?.type === type || (known?.type && type && sameType(known.type, type));
      if (!known || !isSameType || known.name !== name || known.declared !== declared) {
        known = { type, name, declared, write: await this.prepare(topic, side, datum, declared) };
        this.prepared.set(`${side} ${topic}`, known);
      }
      return known.write(datum);
    } catch (error) {
      throw inField(`its ${side}`, error);
    }
  }

  private async prepare(topic: string, side: Side, sample: Datum, declared?: Encoding): Promise<Write> {
    const converter = this.converters[side];
    const isKey = side === "key";
    const type = sample.isVerbatim ? undefined : sample.type;
    const isKafkaKey = isKey && !declared && (!type || KAFKA_KINDS.includes(type.kind));
    const format = converter?.format ?? declared?.format ?? (isKafkaKey ? "KAFKA" : "JSON");
    if (converter?.hasEnvelope) return (datum) => Buffer.from(envelopeText(structured(datum), type, datum.name));
    const isText = converter?.type ? converter.type.kind === "STRING" : isKafkaKey && !converter && !type;
    if (isText || (sample.isVerbatim && TEXT_FORMATS.includes(format)))
      return ({ json }) => Buffer.from(plainText(json));
    // A declared key must have the very bytes that queries write. Other JSON keeps the fields that no column names.
    if (format === "JSON" && !(isKey && declared && !converter)) return ({ json }) => Buffer.from(jsonText(json));
    const ownType = converter?.type ?? type;
    if (declared && !(converter && ownType) && declared.format === format)
      return this.encoding(await this.host.withWriterSchema(topic, declared));
    if (!ownType) throw new ValueError(`${format} needs a schema: declare a stream or table on ${topic}`);
    return this.encoding(await this.ownEncoding(topic, side, converter ?? { format }, { ...sample, type: ownType }));
  }

  private async ownEncoding(
    topic: string,
    side: Side,
    converter: Converter,
    { type, name }: Datum & { type: SqlType },
  ): Promise<Encoding> {
    const { formats, schemas } = this.host.resources;
    const format = formatNamed(formats, converter.format);
    const isStruct = type.kind === "STRUCT";
    const encoding: Encoding = {
      format: format.name,
      options: { ...(isStruct && format.schemas && { schemaFullName: name }), ...converter.options },
      columns: isStruct ? type.fields : [{ name: (side === "key" && name) || "ROWVAL", type }],
      unwrapped: !isStruct && format.wrapping !== "wrapped",
      isKey: side === "key",
    };
    format.validate(encoding);
    const schema = format.schemas?.toSchema(encoding);
    return { ...encoding, writerSchemaId: schema && (await schemas.registry?.register(`${topic}-${side}`, schema)) };
  }

  private async encoding(encoding: Encoding): Promise<Write> {
    const { out, host } = this;
    if (encoding.writerSchemaId !== undefined) await host.resources.schemas.load(encoding.writerSchemaId);
    const encode = encoderFor(encoding, host.resources);
    const { columns, unwrapped, isKey } = encoding;
    const single = columns.length === 1 ? columns[0].type : undefined;
    const rowOf = (datum: Datum): Row => {
      const json = structured(datum);
      if (single && !(json instanceof Map)) return [convertJson(json, single, RECORD_DIALECT)];
      // A key of one field fills the key column, whatever the two are called.
      if (single && isKey && single.kind !== "STRUCT" && json instanceof Map && json.size === 1)
        return [convertJson([...json.values()][0], single, RECORD_DIALECT)];
      const isWhole = unwrapped && (single?.kind === "STRUCT" || single?.kind === "MAP");
      const value = convertJson(json, rootType({ ...encoding, unwrapped: isWhole }), RECORD_DIALECT);
      return isWhole ? [value] : (value as Row);
    };
    return (datum) => {
      out.length = 0;
      return encode(rowOf(datum), out) ? out.take() : null;
    };
  }
}
