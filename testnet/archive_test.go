package testnet_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

func (s *scene) duckDB(dir, query string, want ...string) {
	s.Helper()
	got, err := testserver.DuckDB(dir, query)
	if s.must(err); !slices.Equal(got, want) {
		s.Errorf("DuckDB gives %q, and not %q", got, want)
	}
}

func (s *scene) awaitTaken(operator string, least uint64) {
	s.Helper()
	s.awaitStatus(s.home, func(status api.Status) error {
		if in := status.Operators[operator].In; in < least {
			return fmt.Errorf("%s has had %d records, and not %d", operator, in, least)
		}
		return nil
	})
}

func appendTo(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(text)
	return err
}

func TestTheLogArchiveExample(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	s.topology.Name = "log-archive"
	dir := s.TempDir()
	file, log := filepath.Join(dir, "topology.yaml"), filepath.Join(dir, "logs", "shop.log")
	address, err := testserver.FreeAddr()
	s.must(err)
	text, err := os.ReadFile("../examples/log-archive/topology.yaml")
	s.must(err)
	deploy := func(old, changed string) {
		text = []byte(strings.Replace(string(text), old, changed, 1))
		s.must(os.WriteFile(file, text, 0o600))
		s.run(s.home, "deploy", file)
		s.awaitStatus(s.home, func(status api.Status) error {
			for _, name := range []string{"routers", "java"} {
				if health := status.Operators[name].Health; health.State != "ok" {
					return fmt.Errorf("%s is %v", name, health)
				}
			}
			return nil
		})
	}
	s.must(os.Mkdir(filepath.Dir(log), 0o700))
	s.must(appendTo(log, "2026-03-01 09:00:00,000 INFO from before\n"))
	deploy("127.0.0.1:5514", address)

	host, port, _ := net.SplitHostPort(address)
	s.must(testserver.Command("logger", "--udp", "--server", host, "--port", port, "--tag", "dnsmasq", "lease").Run())
	s.must(appendTo(log, "2026-03-01 10:00:00,250 ERROR failed\njava.io.IOException\n\tat Shop.main\n"))
	s.awaitTaken("archive", 2)
	s.run(s.home, "stop", "log-archive") // which publishes what the sink holds
	const all = "read_parquet('archive/*/*.parquet', union_by_name = true)"
	s.duckDB(dir, "SELECT app, level, replace(message, chr(10), '+') FROM "+all+" ORDER BY app", "dnsmasq|notice|lease", "shop|error|failed+java.io.IOException+\tat Shop.main")
	s.duckDB(dir, "SELECT epoch_ms(time) FROM 'archive/2026-03-01/*.parquet'", "1772359200250")

	// So does an update, even one that takes the sink elsewhere.
	deploy("", "")
	s.must(appendTo(log, "2026-03-01 11:00:00,000 INFO later\n"))
	s.awaitTaken("archive", 3)
	deploy("archive/%Y", "elsewhere/%Y")
	s.duckDB(dir, "SELECT count(*) FROM "+all, "3")
}

func TestArchivesAreExactThroughKillsAndMoves(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 3)
	s.topology.Name = "archives"
	dir := s.TempDir()
	server, err := testserver.SeaweedFS(s.ctx, dir)
	s.must(err)
	defer server.Kill()
	file := filepath.Join(dir, "archives.yaml")
	s.must(os.WriteFile(file, fmt.Appendf(nil, `operators:
  in: {source: {type: file, path: in.jsonl, follow: true, rate: 2000}}
  text: {from: in, sink: {type: file, path: "text/{k}.jsonl.gz", roll: {size: 2kB}}}
  columns: {from: in, sink: {type: file, path: "columns/{k}.parquet", roll: {every: 200ms}}}
  bucket: {from: in, sink: {type: file, path: "s3://%s/{k}.parquet", roll: {every: 700ms}, %s}}
`, testserver.Bucket, server.S3Keys()), 0o600))
	total := 0
	feed := func() { // and returns while the records are under way
		var lines strings.Builder
		for range 1500 {
			total++
			fmt.Fprintf(&lines, "{\"k\":%d,\"n\":%d}\n", total%2, total)
		}
		s.must(appendTo(filepath.Join(dir, "in.jsonl"), lines.String()))
		s.awaitTaken("bucket", uint64(total-1200))
	}
	s.run(s.home, "deploy", file)
	s.awaitKeepers(3, s.mesh.Daemons...)
	away := s.mesh.Daemons[0]
	feed()
	s.run(s.home, "migrate", "archives/bucket", away.Name)
	feed()
	away.Kill()
	feed()
	s.restart(away)
	feed()
	s.home.Kill()
	s.restart(s.home)
	feed()

	// With no more records and no stop, each file still comes on time.
	s.awaitStatus(s.home, func(status api.Status) error {
		for _, sink := range []string{"text", "columns", "bucket"} {
			if out := status.Operators[sink].Out; out != uint64(total) {
				return fmt.Errorf("%s has published %d of %d records", sink, out, total)
			}
		}
		return nil
	})
	const count = "SELECT count(*) AS c, count(DISTINCT n) AS d FROM "
	s.duckDB(dir, count+"'text/*.jsonl.gz'; "+count+"'columns/*.parquet'", "7500|7500", "7500|7500")
	got := s.run(s.home, "query", count+"f EMIT FINAL", "--from", "f=s3://"+testserver.Bucket+"/*.parquet", "--source", "f={"+server.S3Keys()+"}")
	if strings.TrimSpace(got) != `{"c":7500,"d":7500}` {
		t.Errorf("the bucket has %s", got)
	}
}
