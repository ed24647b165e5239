import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Usage: PROPERTIES LOG_DIRECTORY FORMAT_ARGUMENTS... Formats the directory if it is new, then runs a broker. */
public class Broker {
  public static void main(String[] args) throws Exception {
    // Standard input is a pipe from the parent, so it ends when the parent does, even after kill -9.
    Thread watchdog = new Thread(() -> {
      try {
        System.in.transferTo(OutputStream.nullOutputStream());
      } catch (java.io.IOException brokenPipe) {
        // The parent is gone all the same.
      }
      Runtime.getRuntime().halt(1);
    });
    watchdog.setDaemon(true);
    watchdog.start();

    if (!Files.exists(Path.of(args[1], "meta.properties"))) {
      int status = kafka.tools.StorageTool.execute(Arrays.copyOfRange(args, 2, args.length), System.out);
      if (status != 0) System.exit(status);
    }
    kafka.Kafka.main(new String[] {args[0]});
  }
}
