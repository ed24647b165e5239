package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

final class Codecs {
  interface Conversion<From, To> {
    To apply(From from) throws IOException;
  }

  /** For an aggregate's state, which is cheaper in binary than in JSON. */
  static final Serde<long[]> LONGS = of(
      longs -> {
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * longs.length);
        for (long each : longs) bytes.putLong(each);
        return bytes.array();
      },
      bytes -> {
        ByteBuffer buffer = ByteBuffer.wrap(bytes);
        long[] longs = new long[bytes.length / Long.BYTES];
        for (int at = 0; at < longs.length; at++) longs[at] = buffer.getLong();
        return longs;
      });

  static <T> Serde<T> of(Conversion<T, byte[]> write, Conversion<byte[], T> read) {
    return Serdes.serdeFrom((topic, value) -> convert(write, value), (topic, bytes) -> convert(read, bytes));
  }

  private static <From, To> To convert(Conversion<From, To> conversion, From from) {
    try {
      return from == null ? null : conversion.apply(from);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
