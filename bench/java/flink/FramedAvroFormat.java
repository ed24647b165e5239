package bench;

import java.io.IOException;
import java.util.Arrays;
import java.util.Set;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.formats.avro.AvroRowDataDeserializationSchema;
import org.apache.flink.formats.avro.AvroRowDataSerializationSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.SerializationFormatFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** Flink's own Avro format behind a registry's five-byte prefix. No registry is asked. */
public final class FramedAvroFormat implements DeserializationFormatFactory, SerializationFormatFactory {
  private static final byte[] PREFIX = {0, 0, 0, 0, 1};

  @Override
  public String factoryIdentifier() {
    return "framed-avro";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DecodingFormat<DeserializationSchema<RowData>> createDecodingFormat(
      DynamicTableFactory.Context table, ReadableConfig options) {
    return new DecodingFormat<>() {
      @Override
      public DeserializationSchema<RowData> createRuntimeDecoder(DynamicTableSource.Context context, DataType type) {
        TypeInformation<RowData> produced = context.createTypeInformation(type);
        return new Reader(new AvroRowDataDeserializationSchema((RowType) type.getLogicalType(), produced));
      }

      @Override
      public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
      }
    };
  }

  @Override
  public EncodingFormat<SerializationSchema<RowData>> createEncodingFormat(
      DynamicTableFactory.Context table, ReadableConfig options) {
    return new EncodingFormat<>() {
      @Override
      public SerializationSchema<RowData> createRuntimeEncoder(DynamicTableSink.Context context, DataType type) {
        return new Writer(new AvroRowDataSerializationSchema((RowType) type.getLogicalType()));
      }

      @Override
      public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
      }
    };
  }

  private record Reader(DeserializationSchema<RowData> avro) implements DeserializationSchema<RowData> {
    @Override
    public void open(InitializationContext context) throws Exception {
      avro.open(context);
    }

    @Override
    public RowData deserialize(byte[] bytes) throws IOException {
      return avro.deserialize(Arrays.copyOfRange(bytes, PREFIX.length, bytes.length));
    }

    @Override
    public boolean isEndOfStream(RowData row) {
      return false;
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
      return avro.getProducedType();
    }
  }

  private record Writer(SerializationSchema<RowData> avro) implements SerializationSchema<RowData> {
    @Override
    public void open(InitializationContext context) throws Exception {
      avro.open(context);
    }

    @Override
    public byte[] serialize(RowData row) {
      byte[] body = avro.serialize(row);
      byte[] framed = Arrays.copyOf(PREFIX, PREFIX.length + body.length);
      System.arraycopy(body, 0, framed, PREFIX.length, body.length);
      return framed;
    }
  }
}
