package bench;

import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/** The queries of queries/page-views.ts. */
public record PageViews(StreamsBuilder builder, String[] inputs, String output) {
  public static class Timed {
    public int durationMs;
  }

  public static class View {
    public long viewId;
    public String page;
    public double amount;
  }

  public static class TimedView extends View {
    public String country;
    public int durationMs;
  }

  public static class User {
    public String region;
    public int tier;
  }

  public record LongView(long viewId, String page, String country, double amount) {}

  public record Totals(long startMs, long total, long totalMs, long longestMs) {}

  public record Enriched(long viewId, String page, double amount, String region, int tier) {}

  void filter() {
    views(TimedView.class)
        .filter((user, view) -> view.durationMs >= 5000)
        .mapValues(view -> new LongView(view.viewId, view.page, view.country, view.amount))
        .to(output, Produced.with(Serdes.String(), Json.of(LongView.class)));
  }

  void tumbling() {
    Duration size = Duration.ofMinutes(1);
    views(Timed.class)
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeWithNoGrace(size))
        .aggregate(
            () -> new long[3],
            (user, view, sums) ->
                new long[] {sums[0] + 1, sums[1] + view.durationMs, Math.max(sums[2], view.durationMs)},
            Materialized.with(Serdes.String(), Codecs.LONGS))
        .toStream()
        .mapValues((key, sums) -> new Totals(key.window().start(), sums[0], sums[1], sums[2]))
        .to(output, Produced.with(WindowedSerdes.timeWindowedSerdeFrom(String.class, size.toMillis()), Json.of(Totals.class)));
  }

  void join() {
    views(View.class)
        .join(
            builder.table(inputs[1], Consumed.with(Serdes.String(), Json.of(User.class))),
            (view, user) -> new Enriched(view.viewId, view.page, view.amount, user.region, user.tier))
        .to(output, Produced.with(Serdes.String(), Json.of(Enriched.class)));
  }

  private <T> KStream<String, T> views(Class<T> type) {
    return builder.stream(inputs[0], Consumed.with(Serdes.String(), Json.of(type)));
  }
}
