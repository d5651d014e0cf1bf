import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs a workload as Flink SQL, on a cluster inside this process.
 *
 * <pre>java Job light|keyed FOLDER PARALLELISM</pre>
 */
public class Job {
  static final String FLIGHT =
      "id BIGINT, `date` STRING, delay INT, distance INT, origin STRING, destination STRING, airport STRING, lat DOUBLE, lon DOUBLE";

  record Query(String columns, String select) {}

  static final Map<String, Query> QUERIES = Map.of(
      "light", new Query(FLIGHT + ", perMile DOUBLE",
          "SELECT *, CAST(delay AS DOUBLE) / distance FROM flights WHERE delay > 0"),
      "keyed", new Query("origin STRING, flights BIGINT, mean DOUBLE",
          "SELECT origin, COUNT(*), AVG(CAST(delay AS DOUBLE)) FROM flights GROUP BY origin"));

  public static void main(String[] args) throws Exception {
    var flink = TableEnvironment.create(Configuration.fromMap(Map.of(
        // The input ends, and a file cannot take the updates that a streaming GROUP BY makes.
        "execution.runtime-mode", "batch",
        "parallelism.default", args[2],
        "pipeline.object-reuse", "true",
        "rest.address", "127.0.0.1",
        "rest.bind-address", "127.0.0.1",
        "jobmanager.bind-host", "127.0.0.1",
        "taskmanager.bind-host", "127.0.0.1",
        "taskmanager.host", "127.0.0.1")));
    var query = QUERIES.get(args[0]);
    flink.executeSql(table("flights", FLIGHT, args[1] + "/flights.jsonl"));
    flink.executeSql(table("results", query.columns, args[1] + "/out.jsonl"));
    flink.executeSql("INSERT INTO results " + query.select).await();
    System.exit(0);
  }

  static String table(String name, String columns, String path) {
    return "CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '%s')"
        .formatted(name, columns, path.replace("'", "''"));
  }
}
