/** Confluent's own serializers, talking to the built-in registry over HTTP. */
import { createRequire } from "node:module";
import { expect, onTestFinished, test } from "vitest";
import { ByteWriter } from "../../src/bytes/byte-writer.ts";
import { avroFormat } from "../../src/formats/avro/avro-format.ts";
import type { Cell, Format, SchemaMapping } from "../../src/formats/format.ts";
import { jsonSrFormat } from "../../src/formats/json-sr/json-sr-format.ts";
import { protobufFormat } from "../../src/formats/protobuf/protobuf-format.ts";
import { type RegisteredSchema, SchemaCache } from "../../src/formats/registry/schema-registry.ts";
import {
  arrayOf,
  BIGINT,
  decimalOf,
  fieldText,
  INTEGER,
  mapOf,
  STRING,
  structOf,
  TIMESTAMP,
} from "../../src/types/sql-type.ts";
import { columnsOf } from "../support/codecs.ts";
import { serveRegistry, temporaryRegistry } from "../support/registries.ts";

// Single modules, as the package's index also loads three cloud providers' SDKs.
const require = createRequire(import.meta.url);
const confluent = (module: string) => require(`@confluentinc/schemaregistry/dist/${module}.js`);
const { SchemaRegistryClient } = confluent("schemaregistry-client");
const { AvroSerializer, AvroDeserializer } = confluent("serde/avro");
const { JsonSerializer, JsonDeserializer } = confluent("serde/json");
const { ProtobufSerializer, ProtobufDeserializer } = confluent("serde/protobuf");
const { VALUE } = confluent("serde/serde").SerdeType;
const buf = createRequire(require.resolve("@confluentinc/schemaregistry"))("@bufbuild/protobuf");
const { FileDescriptorProtoSchema } = createRequire(require.resolve("@confluentinc/schemaregistry"))(
  "@bufbuild/protobuf/wkt",
);

const COLUMNS = columnsOf({
  ID: BIGINT,
  NAME: STRING,
  AT: TIMESTAMP,
  SIZES: arrayOf(INTEGER),
  STOCK: mapOf(STRING, INTEGER),
  MAKER: structOf(columnsOf({ CITY: STRING })),
  PRICE: decimalOf(6, 2),
});
const ROW = [2 ** 40, "kiwi é", 1500, [1, -2], new Map([["north", 3]]), ["Oslo"], 250];

async function setUp(format: Format) {
  const { registry } = await temporaryRegistry();
  const client = new SchemaRegistryClient({
    baseURLs: [(await serveRegistry(registry)).url],
    createAxiosDefaults: { proxy: false },
  });
  onTestFinished(() => client.close());
  const mapping = format.schemas as SchemaMapping;
  const schemas = new SchemaCache(registry);
  const head = { format: format.name, options: {}, unwrapped: false, isKey: false };
  return {
    client,
    /** Writes `ROW` as a query would. */
    async write() {
      // This client cannot load Confluent's own decimal.proto: it bundles the file under another name.
      const columns = format === protobufFormat ? COLUMNS.slice(0, -1) : COLUMNS;
      const encoding = { ...head, columns };
      const writerSchemaId = await registry.register("t-value", mapping.toSchema(encoding));
      const out = new ByteWriter();
      await schemas.withSchemas(() => format.encoder({ ...encoding, writerSchemaId }, schemas)(ROW, out));
      return out.take();
    },
    /** Infers the topic's columns, and reads a record into them. */
    async read(record: Buffer) {
      const columns = mapping.toColumns((await registry.latest("t-value")) as RegisteredSchema, head);
      const decode = format.decoder(
        { ...head, columns },
        columns.map(() => "value"),
        schemas,
      );
      const row: Cell[] = [];
      await schemas.withSchemas(() => decode(record, 0, record.length, row));
      return Object.fromEntries(columns.map((column, index) => [fieldText(column), row[index]]));
    },
  };
}

const STOCK = [{ key: "north", value: 3 }];
const PLAIN = { NAME: "kiwi é", SIZES: [1, -2], STOCK, MAKER: { CITY: "Oslo" } };

test.each([
  ["AVRO", avroFormat, AvroDeserializer, { ID: 2 ** 40, PRICE: Buffer.from([0, 250]), AT: 1500 }],
  ["JSON_SR", jsonSrFormat, JsonDeserializer, { ID: 2 ** 40, PRICE: 2.5, AT: 1500 }],
  ["PROTOBUF", protobufFormat, ProtobufDeserializer, { ID: 2n ** 40n, AT: { seconds: 1n, nanos: 500_000_000 } }],
])("Confluent reads our %s", async (_, format, Deserializer, expected) => {
  const { client, write } = await setUp(format);
  const message = await new Deserializer(client, VALUE, { validate: true, strict: false }).deserialize(
    "t",
    await write(),
  );
  expect(message).toMatchObject({ ...PLAIN, ...expected });
});

const SALE = { item: "fig", qty: -3, tags: ["a", "é"] };
const saleRow = (integer: string) => ({
  "`ITEM` STRING": "fig",
  [`\`QTY\` ${integer}`]: -3,
  "`TAGS` ARRAY<STRING>": ["a", "é"],
});

test("we read Confluent's AVRO", async () => {
  const { client, read } = await setUp(avroFormat);
  const fields = [
    { name: "item", type: "string" },
    { name: "qty", type: ["null", "int"] },
    { name: "tags", type: { type: "array", items: "string" } },
  ];
  await client.register("t-value", {
    schemaType: "AVRO",
    schema: JSON.stringify({ type: "record", name: "Sale", fields }),
  });
  const record = await new AvroSerializer(client, VALUE, { useLatestVersion: true }).serialize("t", SALE);
  expect(await read(record)).toEqual(saleRow("INTEGER"));
});

test("we read Confluent's JSON_SR", async () => {
  const { client, read } = await setUp(jsonSrFormat);
  const record = await new JsonSerializer(client, VALUE, { autoRegisterSchemas: true }).serialize("t", SALE);
  expect(await read(record)).toEqual(saleRow("BIGINT"));
});

test("we read Confluent's PROTOBUF, whose schema arrives as a descriptor", async () => {
  const { client, read } = await setUp(protobufFormat);
  const field = [
    { name: "item", number: 1, label: 1, type: 9 },
    { name: "qty", number: 2, label: 1, type: 17 },
    { name: "tags", number: 3, label: 3, type: 9 },
  ];
  const file = { name: "sale.proto", package: "shop", syntax: "proto3", messageType: [{ name: "Sale", field }] };
  const registry = buf.createFileRegistry(buf.create(FileDescriptorProtoSchema, file), () => undefined);
  const sale = buf.create(registry.getMessage("shop.Sale"), SALE);
  const record = await new ProtobufSerializer(client, VALUE, { autoRegisterSchemas: true, registry }).serialize(
    "t",
    sale,
  );
  expect(await read(record)).toEqual(saleRow("INTEGER"));
  expect(await new ProtobufSerializer(client, VALUE, { registry }).serialize("t", sale)).toEqual(record);
});
