import com.sun.management.OperatingSystemMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.util.FileUtils;

/**
 * Runs one query of nexmark.sql on the events in each of some folders, on a cluster inside this process.
 * It prints the CPU seconds of each run, and leaves the rows of the last in RESULTS.
 *
 * <pre>java Nexmark QUERY PARALLELISM RESULTS FOLDER...</pre>
 */
public class Nexmark {
  static final Map<String, String> TABLES = Map.of(
      "people", "id BIGINT, name STRING, city STRING, state STRING, `time` BIGINT",
      "auctions", "id BIGINT, item STRING, seller BIGINT, category INT, reserve BIGINT, `time` BIGINT, expires BIGINT",
      "labels", "`key` BIGINT, label STRING",
      "bids", "auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, `time` BIGINT, note STRING, "
          + "ts AS CAST(TO_TIMESTAMP_LTZ(`time`, 3) AS TIMESTAMP(3))");

  public static void main(String[] args) throws Exception {
    var query = Files.readString(Path.of("flink/nexmark.sql")).split(";")[Integer.parseInt(args[0])];
    var system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    for (int i = 3; i < args.length; i++) {
      FileUtils.deleteDirectory(new File(args[2]));
      long before = system.getProcessCpuTime();
      run(query, args[1], args[i], args[2]);
      System.out.println((system.getProcessCpuTime() - before) / 1e9);
    }
    System.exit(0);
  }

  static void run(String query, String parallelism, String folder, String results) throws Exception {
    // Batch mode gives the final rows, as wlsp2p does. It has no sessions, and no windows by the clock.
    boolean sessions = query.contains("SESSION"), clock = query.contains("arrival");
    var flink = TableEnvironment.create(Configuration.fromMap(Map.of(
        "execution.runtime-mode", sessions || clock ? "streaming" : "batch",
        "parallelism.default", parallelism,
        "pipeline.object-reuse", "true",
        "table.local-time-zone", "UTC",
        "rest.address", "127.0.0.1",
        "rest.bind-address", "127.0.0.1",
        "jobmanager.bind-host", "127.0.0.1",
        "taskmanager.bind-host", "127.0.0.1",
        "taskmanager.host", "127.0.0.1")));
    TABLES.forEach((name, columns) -> {
      var time = !name.equals("bids") ? "" : sessions ? ", WATERMARK FOR ts AS ts - INTERVAL '1' SECOND" : clock ? ", arrival AS PROCTIME()" : "";
      flink.executeSql("CREATE TABLE %s (%s%s) %s".formatted(name, columns, time, file(folder + "/" + name + ".jsonl")));
    });
    flink.executeSql("CREATE TABLE results %s AS %s".formatted(file(results), query)).await();
  }

  static String file(String path) {
    return "WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '%s')".formatted(path.replace("'", "''"));
  }
}
