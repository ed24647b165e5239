package bench;

import java.math.BigDecimal;
import java.time.Duration;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/** The queries of queries/nexmark.ts. */
record Nexmark(StreamsBuilder builder, String[] inputs, String output) {
  private static final Serde<Long> ID = Serdes.Long();
  private static final BigDecimal EUROS_PER_DOLLAR = new BigDecimal("0.908");
  private static final long SIDE_INPUT_ROWS = 10_000;
  private static final Duration TEN_SECONDS = Duration.ofSeconds(10);
  private static final Duration DAY = Duration.ofDays(1);

  void q1(Serde<Bids.WithExtra> from, Serde<Bids.InEuros> to) {
    bids(from)
        .mapValues(bid ->
            new Bids.InEuros(bid.bidder, EUROS_PER_DOLLAR.multiply(BigDecimal.valueOf(bid.price)), bid.bidTime, bid.extra))
        .to(output, Produced.with(ID, to));
  }

  void q2() {
    Serde<Bids.Price> prices = Json.of(Bids.Price.class);
    // The key decides, so the values of other auctions are never parsed.
    bids(Serdes.ByteArray())
        .filter((auction, bytes) -> auction % 123 == 0)
        .mapValues(bytes -> prices.deserializer().deserialize(inputs[0], bytes))
        .to(output, Produced.with(ID, prices));
  }

  void q22() {
    bids(Json.of(Bids.WithUrl.class))
        .mapValues(bid -> {
          String[] parts = bid.url.split("/");
          return new Bids.Folders(bid.bidder, bid.price, bid.channel, parts[3], parts[4], parts[5]);
        })
        .to(output, Produced.with(ID, Json.of(Bids.Folders.class)));
  }

  /** A global table spares the shuffle that ksqlDB would make. */
  void q13() {
    bids(Json.of(Bids.Timed.class))
        .join(
            builder.globalTable(inputs[1], Consumed.with(ID, Json.of(Bids.Side.class))),
            (auction, bid) -> auction % SIDE_INPUT_ROWS,
            (Long auction, Bids.Timed bid, Bids.Side side) ->
                new Bids.Labelled(auction, bid.bidder, bid.price, bid.bidTime, side.label))
        .selectKey((auction, row) -> auction % SIDE_INPUT_ROWS)
        .to(output, Produced.with(ID, Json.of(Bids.Labelled.class)));
  }

  void q17(Serde<Bids.Price> from, Serde<Bids.Statistics> to) {
    bids(from)
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeWithNoGrace(DAY))
        .aggregate(
            () -> new long[] {0, 0, 0, Long.MAX_VALUE, Long.MIN_VALUE, 0},
            (auction, bid, earlier) -> {
              long[] state = earlier.clone();
              state[bid.price < 10_000 ? 0 : bid.price < 1_000_000 ? 1 : 2]++;
              state[3] = Math.min(state[3], bid.price);
              state[4] = Math.max(state[4], bid.price);
              state[5] += bid.price;
              return state;
            },
            Materialized.with(ID, Codecs.LONGS))
        .toStream()
        .mapValues((key, state) -> {
          long total = state[0] + state[1] + state[2];
          double average = (double) state[5] / total;
          return new Bids.Statistics(
              key.window().start(), total, state[0], state[1], state[2], state[3], state[4], average, state[5]);
        })
        .to(output, Produced.with(WindowedSerdes.timeWindowedSerdeFrom(Long.class, DAY.toMillis()), to));
  }

  void q11() {
    byte[] nothing = {};
    bids(Json.of(Bids.Bidder.class))
        .map((auction, bid) -> KeyValue.pair(bid.bidder, nothing))
        .groupByKey(Grouped.with(ID, Serdes.ByteArray()))
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(TEN_SECONDS, DAY))
        .count()
        .toStream()
        .mapValues((key, total) -> total == null ? null : new Bids.Session(key.window().start(), key.window().end(), total))
        .to(output, Produced.with(WindowedSerdes.sessionWindowedSerdeFrom(Long.class), Json.of(Bids.Session.class)));
  }

  void q20() {
    Serde<Bids.WithChannel> bids = Json.of(Bids.WithChannel.class);
    Serde<Bids.Auction> auctions = Json.of(Bids.Auction.class);
    bids(bids)
        .join(
            builder.stream(inputs[1], Consumed.with(ID, auctions)).filter((id, auction) -> auction.category == 10),
            (bid, auction) -> new Bids.WithAuction(
                bid.bidder, bid.price, bid.channel, bid.bidTime, auction.itemName, auction.seller, auction.category),
            JoinWindows.ofTimeDifferenceWithNoGrace(TEN_SECONDS),
            StreamJoined.with(ID, bids, auctions))
        .to(output, Produced.with(ID, Json.of(Bids.WithAuction.class)));
  }

  /** A count needs no field, so no value is parsed. */
  void hopping() {
    bids(Serdes.ByteArray())
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeWithNoGrace(TEN_SECONDS).advanceBy(Duration.ofSeconds(2)))
        .count()
        .toStream()
        .mapValues((key, total) -> new Bids.Count(key.window().start(), total))
        .to(output, Produced.with(
            WindowedSerdes.timeWindowedSerdeFrom(Long.class, TEN_SECONDS.toMillis()), Json.of(Bids.Count.class)));
  }

  private <T> KStream<Long, T> bids(Serde<T> values) {
    return builder.stream(inputs[0], Consumed.with(ID, values));
  }
}
