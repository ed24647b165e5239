package bench;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs SQL in a local mini-cluster until it is killed. Arguments: lines of NAME=VALUE, then the statements. */
public final class FlinkPeer {
  public static void main(String[] args) {
    Configuration settings = new Configuration();
    args[0].lines().forEach(line -> settings.setString(line.split("=", 2)[0], line.split("=", 2)[1]));
    try {
      TableEnvironment tables = TableEnvironment.create(settings);
      for (int at = 1; at < args.length; at++) tables.executeSql(args[at]).await();
    } catch (Exception error) {
      for (Throwable cause = error; cause != null; cause = cause.getCause()) System.err.println(cause);
      Runtime.getRuntime().halt(1);
    }
  }
}
