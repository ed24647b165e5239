package bench;

import java.math.BigDecimal;

/** What the Nexmark queries read (classes) and write (records). */
public final class Bids {
  public static class Bidder {
    public long bidder;
  }

  public static class Price {
    public long price;
  }

  public static class Timed {
    public long bidder, price, bidTime;
  }

  public static class WithExtra extends Timed {
    public String extra;
  }

  public static class WithChannel extends Timed {
    public String channel;
  }

  public static class WithUrl {
    public long bidder, price;
    public String channel, url;
  }

  public static class Auction {
    public String itemName;
    public long seller;
    public int category;
  }

  public static class Side {
    public String label;
  }

  public record InEuros(long bidder, BigDecimal price, long bidTime, String extra) {}

  public record Folders(long bidder, long price, String channel, String dir1, String dir2, String dir3) {}

  public record Labelled(long auction, long bidder, long price, long bidTime, String label) {}

  public record Statistics(
      long startMs, long total, long low, long middle, long high, long minPrice, long maxPrice, double avgPrice,
      long sumPrice) {}

  public record Session(long startMs, long lastMs, long total) {}

  public record WithAuction(
      long bidder, long price, String channel, long bidTime, String itemName, long seller, int category) {}

  public record Count(long startMs, long total) {}
}
