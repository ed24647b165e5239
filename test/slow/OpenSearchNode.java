import java.util.List;
import org.opensearch.common.settings.Settings;
import org.opensearch.env.Environment;
import org.opensearch.node.Node;
import org.opensearch.transport.Netty4Plugin;

/** Usage: DIRECTORY HTTP_PORT. Runs one node on loopback until standard input ends. */
public class OpenSearchNode extends Node {
  OpenSearchNode(Settings settings) {
    super(new Environment(settings, null), List.of(Netty4Plugin.class), true);
  }

  public static void main(String[] args) {
    try {
      new OpenSearchNode(Settings.builder()
          .put("node.name", "test")
          .put("path.home", args[0])
          .put("network.host", "127.0.0.1")
          .put("http.port", args[1])
          .put("transport.port", "0")
          .put("discovery.type", "single-node")
          .put("http.type", "netty4")
          .put("transport.type", "netty4")
          .put("cluster.routing.allocation.disk.threshold_enabled", false)
          .build()).start();
      System.in.read();
    } catch (Throwable failure) {
      failure.printStackTrace();
    }
    Runtime.getRuntime().halt(1);
  }
}
