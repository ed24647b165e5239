package bench;

import java.util.Map;
import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Runs one query on Kafka Streams until it is killed. Each argument is a setting, NAME=VALUE. */
public final class StreamsPeer {
  public static void main(String[] args) {
    Properties settings = new Properties();
    for (String arg : args) settings.put(arg.split("=", 2)[0], arg.split("=", 2)[1]);
    settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, SharedBlockCache.class);

    StreamsBuilder builder = new StreamsBuilder();
    String[] inputs = settings.getProperty("bench.inputs").split(",");
    String output = settings.getProperty("bench.output");
    PageViews views = new PageViews(builder, inputs, output);
    Nexmark nexmark = new Nexmark(builder, inputs, output);
    switch (settings.getProperty("bench.query")) {
      case "filter", "filter-untidy" -> views.filter();
      case "tumbling" -> views.tumbling();
      case "join" -> views.join();
      case "q1" -> nexmark.q1(Json.of(Bids.WithExtra.class), Json.of(Bids.InEuros.class));
      case "q1-avro" -> nexmark.q1(Avro.bidsWithExtra(), Avro.inEuros());
      case "q2" -> nexmark.q2();
      case "q22" -> nexmark.q22();
      case "q13" -> nexmark.q13();
      case "q17" -> nexmark.q17(Json.of(Bids.Price.class), Json.of(Bids.Statistics.class));
      case "q17-avro" -> nexmark.q17(Avro.prices(), Avro.statistics());
      case "q11" -> nexmark.q11();
      case "q20" -> nexmark.q20();
      case "hopping" -> nexmark.hopping();
      default -> throw new IllegalArgumentException("No such query: " + settings.getProperty("bench.query"));
    }

    KafkaStreams streams = new KafkaStreams(builder.build(settings), settings);
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
      return null;
    });
    streams.start();
  }

  /** One block cache for all stores. Their Bloom filters and write buffers stay as Kafka Streams sets them. */
  public static final class SharedBlockCache implements RocksDBConfigSetter {
    private static Cache cache;

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      synchronized (SharedBlockCache.class) {
        if (cache == null) cache = new LRUCache(Long.parseLong((String) settings.get("bench.block.cache.bytes")));
      }
      options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig()).setBlockCache(cache));
    }

    @Override
    public void close(String store, Options options) {}
  }
}
