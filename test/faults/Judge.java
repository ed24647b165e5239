import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Prints topic, timestamp, key and value of every committed record. Arguments: the brokers, then the topics. */
public class Judge {
  public static void main(String[] args) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", args[0], "isolation.level", "read_committed");
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
        var admin = Admin.create(Map.of("bootstrap.servers", args[0]));
        var out = new PrintStream(new BufferedOutputStream(System.out))) {
      var partitions = Arrays.stream(args).skip(1)
          .flatMap(topic -> consumer.partitionsFor(topic).stream())
          .map(info -> new TopicPartition(info.topic(), info.partition()))
          .toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      for (var partition : partitions) {
        // The high watermark, so that an open transaction cannot hide what follows it.
        long end = admin.listOffsets(Map.of(partition, OffsetSpec.latest())).partitionResult(partition).get().offset();
        while (consumer.position(partition) < end) {
          for (var record : consumer.poll(Duration.ofMillis(100))) {
            String key = record.key().replaceAll("\\W", "");
            out.println(record.topic() + "\t" + record.timestamp() + "\t" + key + "\t" + record.value());
          }
        }
      }
    }
  }
}
