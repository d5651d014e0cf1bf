package testnet_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/connector/testserver/kafkaserver"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// A number goes from Kafka to MySQL and back, so a loss or a repeat at any of the four ends shows in the last topic.
// Its cursor ties, and comes out of order from the partitions.
const roundTopology = `name: %s
reconfigure: {max_delay: 1h}
operators:
  from-kafka: {source: {type: kafka, brokers: "%[2]s", topic: in}, place: {each: [%[4]s]}, partitions: 3}
  to-mysql:   {from: from-kafka, sink: {type: sql, url: "%[3]s/test", table: numbers}}
  from-mysql: {source: {type: sql, url: "%[3]s/test", query: SELECT * FROM numbers, cursor: tens, every: 50ms, overlap: 1h}}
  to-kafka:   {from: from-mysql, sink: {type: kafka, brokers: "%[2]s", topic: out, key: n, payload: n, timeout: 5s}}
`

type roundScene struct {
	*scene
	kafka      *kafkaserver.Cluster
	client     *kgo.Client
	partitions atomic.Int32
	sent       atomic.Int64
}

func TestKafkaAndMySQLAreExactlyOnce(t *testing.T) {
	s := &roundScene{scene: newSceneOn(t, mesh.Config{Binary: binary}, 3)}
	mariadb, err := testserver.MariaDB(s.ctx, t.TempDir())
	s.must(err)
	defer mariadb.Kill()
	s.kafka, err = kafkaserver.New(2, kfake.SeedTopics(3, "in", "out"), kfake.DataDir(t.TempDir()))
	s.must(err)
	defer func() { s.kafka.Close() }()
	path, other := filepath.Join(t.TempDir(), "round.yaml"), s.mesh.Daemons[0]
	s.must(os.WriteFile(path, fmt.Appendf(nil, roundTopology,
		s.topology.Name, s.kafka.Brokers(), mariadb.URL(password), strings.Join(mesh.Names(s.mesh.Daemons...), ", ")), 0o600))
	s.run(s.home, "deploy", path)
	stop := s.produce()
	defer stop()
	s.flows()
	s.steer("scale", "from-kafka", "3") // or a busy machine would keep it together

	t.Log("the topic gains a partition, and a daemon with some of each end is killed")
	s.migrate("from-mysql", other)
	s.migrate("to-mysql", other)
	s.migrate("to-kafka", other)
	s.awaitStatus(s.home, func(status api.Status) error {
		if got := hosts(status, "from-kafka"); len(slices.Compact(got)) != 3 {
			return fmt.Errorf("the source runs on %v", got)
		}
		return nil
	})
	_, err = kadm.NewClient(s.client).UpdatePartitions(s.ctx, 4, "in")
	s.must(err)
	s.partitions.Store(4)
	s.flows()
	other.Kill()
	s.flows()
	s.restart(other)

	t.Log("the servers restart, and every daemon is killed")
	mariadb.Stop()
	s.kafka.Close()
	s.must(s.kafka.Start())
	s.must(mariadb.Start(s.ctx))
	s.flows()
	for _, d := range s.mesh.Daemons {
		d.Kill()
	}
	s.restart(s.mesh.Daemons...)
	s.flows()

	stop()
	s.arrive(s.sent.Load())
	db, err := sql.Open("mysql", testserver.User+":"+testserver.Password+"@tcp("+mariadb.Addr+")/test")
	s.must(err)
	defer db.Close()
	var rows int64
	if s.must(db.QueryRowContext(s.ctx, "SELECT count(*) FROM numbers").Scan(&rows)); rows != s.sent.Load() {
		t.Errorf("the table has %d rows of %d", rows, s.sent.Load())
	}
}

// produce sends numbers until it is stopped. The library repeats each until Kafka has it once.
func (s *roundScene) produce() (stop func()) {
	var err error
	s.partitions.Store(3)
	s.client, err = s.kafka.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.MetadataMaxAge(100*time.Millisecond))
	s.must(err)
	s.Cleanup(s.client.Close)
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			n := s.sent.Load()
			m := &kgo.Record{Topic: "in", Partition: int32(n) % s.partitions.Load(), Value: fmt.Appendf(nil, `{"n":%d,"tens":%d}`, n, n/10)}
			if s.client.ProduceSync(s.ctx, m).FirstErr() == nil { // or else it does not yet know the new partition
				s.sent.Add(1)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *roundScene) flows() {
	s.Helper()
	s.arrive(s.sent.Load() + 10)
}

// arrive waits for the first so many numbers, and ends the test if any has come twice.
func (s *roundScene) arrive(count int64) {
	s.Helper()
	s.await(func() error {
		messages, err := s.kafka.Committed(s.ctx, "out")
		have := map[string]bool{}
		for _, m := range messages {
			if have[string(m.Value)] {
				s.Fatalf("%s has come twice", m.Value)
			}
			have[string(m.Value)] = true
		}
		for n := range count {
			if !have[fmt.Sprint(n)] {
				return fmt.Errorf("%d has not come (%v)", n, err) //nolint:errorlint // it may be nil
			}
		}
		return nil
	})
}
