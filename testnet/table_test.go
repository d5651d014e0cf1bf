package testnet_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/connector/testserver/kafkaserver"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// Each tick looks up a row from the middle of a table whose changes take several batches.
const tableTopology = `name: %s
operators:
  ticks:  {source: {type: timer, every: 5ms}}
  asks:   {query: "STREAM time, 2000 AS k FROM ticks"}
  prices: {source: {type: sql, url: "sqlite:prices.db", query: SELECT * FROM prices, every: %s, table: true}}
  priced: {query: "STREAM a.time, p.version, LENGTH(p.pad) AS pad FROM asks a LEFT JOIN prices p ON p.k = a.k"}
  out:    {from: priced, sink: {type: file, path: out.csv, columns: [time, version], header: false}}
`

const makePrices = `CREATE TABLE prices AS WITH RECURSIVE s(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM s WHERE k < 4000)
	SELECT k, 1 AS version, hex(zeroblob(100)) AS pad FROM s`

func change(t *testing.T, dir, statement string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), "sqlite3", "-cmd", ".timeout 60000", filepath.Join(dir, "prices.db"), statement).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestAJoinSeesEachChangeOfATableWhole(t *testing.T) {
	s, dir := newScene(t, 1), t.TempDir()
	deploy := func(every string) {
		s.must(os.WriteFile(filepath.Join(dir, "t.yaml"), fmt.Appendf(nil, tableTopology, s.topology.Name, every), 0o600))
		s.run(s.home, "deploy", filepath.Join(dir, "t.yaml"))
	}
	var want []string
	shows := func(version string) {
		t.Helper()
		want = append(want, version)
		s.await(func() error {
			text, _ := os.ReadFile(filepath.Join(dir, "out.csv"))
			var times, versions []string
			for line := range strings.Lines(string(text[:strings.LastIndex(string(text), "\n")+1])) {
				time, version, _ := strings.Cut(strings.TrimSpace(line), ",")
				times, versions = append(times, time), append(versions, version)
			}
			if versions = slices.Compact(versions); len(versions) > len(want) || len(slices.Compact(slices.Clone(times))) < len(times) {
				t.Fatalf("the ticks have met the versions %q, and not %q, or one has met two rows", versions, want)
			} else if !slices.Equal(versions, want) {
				return fmt.Errorf("the versions are %q, and not %q", versions, want)
			}
			return nil
		})
	}
	deploy("20ms") // the ticks wait for the database
	change(t, dir, makePrices)
	shows("1")
	for _, version := range []string{"2", "3", "4"} {
		change(t, dir, "UPDATE prices SET version = "+version)
		shows(version)
	}
	deploy("30ms")
	change(t, dir, "DELETE FROM prices WHERE k = 2000")
	shows("")
	change(t, dir, "INSERT INTO prices VALUES (2000, 5, '')")
	shows("5")

	s.home.Kill()
	change(t, dir, "DELETE FROM prices WHERE k = 2000")
	s.restart(s.home)
	shows("")
}

func TestAJobOverFilesReadsItsTableOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	change(t, dir, makePrices)
	for name, text := range map[string]string{"asks.csv": "k\n1\n2\n0\n", "t.yaml": `operators:
  asks:   {source: {type: file, path: asks.csv}}
  prices: {source: {type: sql, url: "sqlite:prices.db", query: SELECT * FROM prices, table: true}}
  total:  {query: "SELECT SUM(p.version) AS n FROM asks a JOIN prices p ON p.k = a.k EMIT FINAL"}
  out:    {from: total, sink: {type: stdout}}`} {
		ct.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	run := exec.CommandContext(ct.Context(t), binary, "run", filepath.Join(dir, "t.yaml"))
	run.Stderr = t.Output()
	if out, err := run.Output(); err != nil || string(out) != "{\"n\":2}\n" {
		t.Errorf("got %q and %v", out, err)
	}
}

func TestTheEnrichExample(t *testing.T) {
	t.Parallel()
	ctx, dir := ct.Context(t), t.TempDir()
	mariadb, err := testserver.MariaDB(ctx, dir)
	ct.Must(t, err)
	defer mariadb.Kill()
	db, err := sql.Open("mysql", testserver.User+":"+testserver.Password+"@tcp("+mariadb.Addr+")/test")
	ct.Must(t, err)
	defer db.Close()
	kafka, err := kafkaserver.New(1, kfake.SeedTopics(1, "orders", "orders.enriched"))
	ct.Must(t, err)
	defer kafka.Close()
	client, err := kafka.Client(kgo.DefaultProduceTopic("orders"))
	ct.Must(t, err)
	defer client.Close()
	text, err := os.ReadFile("../examples/enrich/topology.yaml")
	ct.Must(t, err)
	ct.Must(t, os.WriteFile(filepath.Join(dir, "t.yaml"), []byte(strings.Replace(string(text), "every: 10s", "every: 20ms", 1)), 0o600))
	run := exec.CommandContext(ctx, binary, "run", filepath.Join(dir, "t.yaml"))
	run.Env = append(os.Environ(), "KAFKA_BROKERS="+kafka.Brokers(), "MYSQL_URL="+mariadb.URL(testserver.Password)+"/test", "TMPDIR="+dir)
	run.Stderr = t.Output()
	ct.Must(t, run.Start())

	orders := 0
	for _, step := range []struct{ change, want string }{
		{"CREATE TABLE customers (id int, name text, tier text) SELECT 7 AS id, 'Ada' AS name, 'new' AS tier", `"name":"Ada","tier":"new"}`},
		{"UPDATE customers SET tier = 'gold'", `"name":"Ada","tier":"gold"}`},
		{"DELETE FROM customers", `"name":null,"tier":null}`},
	} {
		_, err = db.ExecContext(ctx, step.change)
		ct.Must(t, err)
		ct.Must(t, mesh.Await(ctx, func() error {
			got, err := kafka.Committed(ctx, "orders.enriched")
			if ct.Must(t, err); len(got) == orders && orders > 0 && strings.HasSuffix(string(got[orders-1].Value), step.want) {
				return nil
			} else if len(got) == orders {
				orders++
				ct.Must(t, client.ProduceSync(ctx, kgo.SliceRecord(fmt.Appendf(nil, `{"id":%d,"customer":7,"amount":20}`, orders))).FirstErr())
			}
			return fmt.Errorf("%d of %d orders have come, and the last lacks %s", len(got), orders, step.want)
		}))
	}
	ct.Must(t, run.Process.Signal(os.Interrupt))
	ct.Must(t, run.Wait())
	var rows int
	if ct.Must(t, db.QueryRowContext(ctx, "SELECT count(*) FROM enriched_orders").Scan(&rows)); rows != orders {
		t.Errorf("MySQL has %d of %d orders", rows, orders)
	}
}
