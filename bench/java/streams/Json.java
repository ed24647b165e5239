package bench;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.module.afterburner.AfterburnerModule;
import org.apache.kafka.common.serialization.Serde;

/** Typed Jackson. A class declares only the fields that its query uses, and the parser skips the others. */
final class Json {
  private static final JsonMapper MAPPER = JsonMapper.builder()
      .addModule(new AfterburnerModule())
      .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
      .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
      .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
      .build();

  static <T> Serde<T> of(Class<T> type) {
    ObjectReader reader = MAPPER.readerFor(type);
    return Codecs.of(MAPPER.writerFor(type)::writeValueAsBytes, reader::readValue);
  }
}
