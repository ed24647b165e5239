package bench;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.Function;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.common.serialization.Serde;

/** Avro's fast generic reader, skipping unused fields, behind a registry's five-byte prefix. No registry is asked. */
final class Avro {
  private static final byte[] PREFIX = {0, 0, 0, 0, 1};
  private static final Schema BID =
      schema("bidder long", "price long", "channel string", "url string", "bidTime long", "extra string");

  static Serde<Bids.WithExtra> bidsWithExtra() {
    return reading(schema("bidder long", "price long", "bidTime long", "extra string"), record -> {
      Bids.WithExtra bid = new Bids.WithExtra();
      bid.bidder = (Long) record.get(0);
      bid.price = (Long) record.get(1);
      bid.bidTime = (Long) record.get(2);
      bid.extra = record.get(3).toString();
      return bid;
    });
  }

  static Serde<Bids.Price> prices() {
    return reading(schema("price long"), record -> {
      Bids.Price bid = new Bids.Price();
      bid.price = (Long) record.get(0);
      return bid;
    });
  }

  static Serde<Bids.InEuros> inEuros() {
    return writing(schema("bidder long", "price bytes", "bidTime long", "extra string"), bid -> new Object[] {
      bid.bidder(), ByteBuffer.wrap(bid.price().unscaledValue().toByteArray()), bid.bidTime(), bid.extra()
    });
  }

  static Serde<Bids.Statistics> statistics() {
    Schema schema = schema("startMs long", "total long", "low long", "middle long", "high long", "minPrice long",
        "maxPrice long", "avgPrice double", "sumPrice long");
    return writing(schema, row -> new Object[] {
      row.startMs(), row.total(), row.low(), row.middle(), row.high(), row.minPrice(), row.maxPrice(), row.avgPrice(),
      row.sumPrice()
    });
  }

  /** Each field is "name type", and optional. */
  private static Schema schema(String... fields) {
    SchemaBuilder.FieldAssembler<Schema> record = SchemaBuilder.record("row").fields();
    for (String field : fields) record.name(field.split(" ")[0]).type().optional().type(field.split(" ")[1]);
    return record.endRecord();
  }

  private static <T> Serde<T> reading(Schema used, Function<GenericRecord, T> convert) {
    ThreadLocal<Reader> readers = ThreadLocal.withInitial(() -> new Reader(used));
    return Codecs.of(null, bytes -> convert.apply(readers.get().read(bytes)));
  }

  private static <T> Serde<T> writing(Schema schema, Function<T, Object[]> fieldsOf) {
    ThreadLocal<Writer> writers = ThreadLocal.withInitial(() -> new Writer(schema));
    return Codecs.of(value -> writers.get().write(fieldsOf.apply(value)), null);
  }

  private static final class Reader {
    private final DatumReader<GenericRecord> reader;
    private BinaryDecoder decoder;
    private GenericRecord record;

    @SuppressWarnings("unchecked")
    Reader(Schema used) {
      reader = new GenericData().setFastReaderEnabled(true).createDatumReader(BID, used);
    }

    GenericRecord read(byte[] bytes) throws IOException {
      decoder = DecoderFactory.get().binaryDecoder(bytes, PREFIX.length, bytes.length - PREFIX.length, decoder);
      return record = reader.read(record, decoder);
    }
  }

  private static final class Writer {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(bytes, null);
    private final GenericDatumWriter<GenericRecord> writer;
    private final GenericRecord record;

    Writer(Schema schema) {
      writer = new GenericDatumWriter<>(schema);
      record = new GenericData.Record(schema);
    }

    byte[] write(Object[] fields) throws IOException {
      for (int at = 0; at < fields.length; at++) record.put(at, fields[at]);
      bytes.reset();
      encoder.writeFixed(PREFIX);
      writer.write(record, encoder);
      encoder.flush();
      return bytes.toByteArray();
    }
  }
}
