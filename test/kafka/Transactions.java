import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Usage: BOOTSTRAP TOPIC. Interleaves two producers' transactions; only values that start with "kept" commit. */
public class Transactions {
  static KafkaProducer<String, String> open(String bootstrap, String id) {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "transactional.id", id);
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    return producer;
  }

  public static void main(String[] args) throws Exception {
    String topic = args[1];
    try (var first = open(args[0], topic + "-1"); var second = open(args[0], topic + "-2")) {
      for (int round = 0; round < 2; round++) {
        first.beginTransaction();
        second.beginTransaction();
        // Several fetches long, so that the abort marker comes in a later fetch than the first records.
        for (int i = 0; i < 4; i++) {
          first.send(new ProducerRecord<>(topic, "dropped".repeat(100_000))).get();
          second.send(new ProducerRecord<>(topic, "\0\0\0\0", "kept " + round + i)).get();
        }
        first.abortTransaction();
        second.commitTransaction();
      }
      first.beginTransaction();
      first.send(new ProducerRecord<>(topic, "kept last"));
      first.commitTransaction();
    }
  }
}
