package testnet_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	natsclient "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/nats"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// Every source feeds every sink. The file is written exactly once, and so shows
// what the sources committed. What goes to a broker is read back into a file.
const endsTopology = `name: %s
reconfigure: {max_delay: 1h} # or a busy machine could set off moves, and so repeats
operators:
  from-mqtt: {source: {type: mqtt, url: "%[2]s", topic: in/#}}
  from-nats: {source: {type: nats, url: "%[3]s", stream: S, subject: s.in}}
  from-http: {source: {type: http, listen: "%[5]s", token: "` + password + `"}}
  file:      {from: &all [from-mqtt, from-nats, from-http], sink: {type: file, path: file.jsonl}}
  sqlite:    {from: *all, sink: {type: sql, url: "sqlite:ends.db", table: ends}}
  postgres:  {from: *all, sink: {type: sql, url: "%[4]s/postgres", table: ends}}
  webhook:   {from: *all, sink: {type: http, url: "%[6]s/` + password + `"}}
  to-mqtt:   {from: *all, sink: {type: mqtt, url: "%[2]s", topic: "out/{by}"}}
  to-nats:   {from: *all, sink: {type: nats, url: "%[3]s", stream: S, subject: "s.out.{by}"}}
  mqtt-back: {source: {type: mqtt, url: "%[2]s", topic: out/+}}
  nats-back: {source: {type: nats, url: "%[3]s", stream: S, subject: s.out.*}}
  mqtt-file: {from: mqtt-back, sink: {type: file, path: mqtt.jsonl}}
  nats-file: {from: nats-back, sink: {type: file, path: nats.jsonl}}
`

type endsScene struct {
	*scene
	dir                    string
	broker, nats, postgres *testserver.Server
	hook                   *webhook
	producers              []*producer
	stopProducers          func()
}

func TestConnectorsLoseNothing(t *testing.T) {
	s := newEndsScene(t)
	others := s.mesh.Daemons[:2]
	s.flows()
	for sink, got := range s.outputs() {
		if _, repeats := s.hook.received(); repeats > 0 || slices.Max(slices.Collect(maps.Values(got))) > 1 {
			t.Fatalf("with no fault, %s has repeats", sink)
		}
	}

	t.Log("every server is down for a while")
	s.hook.down.Store(true)
	s.postgres.Stop()
	s.awaitTrouble("postgres", "webhook")
	s.broker.Stop()
	s.nats.Kill()
	s.awaitTrouble("from-mqtt", "from-nats")
	s.hook.down.Store(false)
	s.must(errors.Join(s.postgres.Start(s.ctx), s.broker.Start(s.ctx), s.nats.Start(s.ctx)))
	s.flows()

	t.Log("the daemon with the sources and sinks is killed, and they move")
	for _, operator := range []string{"from-mqtt", "from-nats", "postgres", "to-mqtt", "to-nats"} {
		s.migrate(operator, others[0])
	}
	s.flows()
	others[0].Kill()
	s.flows()
	s.restart(others[0])

	t.Log("sinks write what the ledger cannot note, and are killed")
	s.migrate("postgres", s.home)
	s.migrate("webhook", s.home)
	_, err := s.query("ALTER TABLE ends ADD at timestamptz DEFAULT now()")
	s.must(err)
	s.flows()
	s.hook.down.Store(true)
	s.postgres.Stop()
	s.awaitTrouble("postgres", "webhook")
	others[0].Kill()
	others[1].Kill()
	posted, repeats := s.hook.received()
	s.hook.down.Store(false)
	s.must(s.postgres.Start(s.ctx))
	s.await(func() error {
		rows, _ := s.query("SELECT n FROM ends WHERE at > pg_postmaster_start_time()")
		if now, _ := s.hook.received(); len(now) == len(posted) || rows == nil {
			return errors.New("the sinks have not written")
		}
		return nil
	})
	s.home.Kill()
	s.restart(s.mesh.Daemons...)
	s.flows()
	if _, now := s.hook.received(); now == repeats {
		t.Error("the webhook has had no repeat, so the kill missed its moment")
	}

	s.stopProducers()
	s.await(s.complete)
	said := s.run(s.home, "status", s.topology.Name) + s.run(s.home, "status", "--json", s.topology.Name) +
		s.run(s.home, "events", "--follow=false") + s.run(s.home, "logs", "--follow=false", s.topology.Name)
	for _, d := range s.mesh.Daemons {
		said += d.Log()
	}
	if strings.Contains(said, testserver.Password) {
		t.Errorf("the password shows in\n%s", said)
	}
}

func newEndsScene(t *testing.T) *endsScene {
	s := &endsScene{scene: newSceneOn(t, mesh.Config{Binary: binary}, 3), dir: t.TempDir(), hook: newWebhook(t)}
	started := func(server *testserver.Server, err error) *testserver.Server {
		s.must(err)
		t.Cleanup(server.Stop)
		return server
	}
	s.broker = started(testserver.Mosquitto(s.ctx, s.dir))
	s.nats = started(testserver.NATS(s.ctx, s.dir))
	s.postgres = started(testserver.PostgreSQL(s.ctx, s.dir))
	conn, err := natsclient.Connect(s.nats.URL(testserver.Password), natsclient.Timeout(*patience))
	s.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.must(err)
	_, err = js.CreateStream(s.ctx, jetstream.StreamConfig{Name: "S", Subjects: []string{"s.>"}, Duplicates: *patience})
	s.must(err)
	ingest, err := testserver.FreeAddr()
	s.must(err)

	path := filepath.Join(s.dir, "ends.yaml")
	s.must(os.WriteFile(path, fmt.Appendf(nil, endsTopology,
		s.topology.Name, s.broker.URL(password), s.nats.URL(password), s.postgres.URL(password), ingest, s.hook.URL), 0o600))
	s.run(s.home, "deploy", path)
	s.awaitStatus(s.home, func(status api.Status) error {
		for _, source := range []string{"from-mqtt", "mqtt-back"} {
			if !strings.Contains(status.Operators[source].Detail, "subscribed") {
				return fmt.Errorf("%s has not subscribed", source)
			}
		}
		return nil
	})
	s.produce(ingest)
	return s
}

func (s *endsScene) produce(ingest string) {
	publisher := func(newSink func(connector.Env) (connector.Sender, error), server *testserver.Server, topic string) func(string) (bool, error) {
		sink, err := newSink(connectortest.Env(topology.Remote{URL: server.URL(testserver.Password), Topics: []string{topic}, QoS: 1, Stream: "S"}))
		s.must(err)
		s.Cleanup(func() { _ = sink.Close() })
		return through(s.ctx, sink)
	}
	senders := map[string]func(string) (bool, error){
		"mqtt": publisher(mqtt.NewSink, s.broker, "in/a/b"),
		"nats": publisher(nats.NewSink, s.nats, "s.in"),
		"http": func(data string) (bool, error) {
			response, err := http.Post("http://any:"+testserver.Password+"@"+ingest, "", strings.NewReader(data))
			if err != nil {
				return errors.Is(err, syscall.ECONNREFUSED), err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				err = errors.New(response.Status)
			}
			return response.StatusCode == http.StatusTooManyRequests, err
		},
	}
	var running sync.WaitGroup
	var stop atomic.Bool
	ctx, cancel := context.WithCancel(s.ctx)
	for name, send := range senders {
		p := &producer{name: name}
		s.producers = append(s.producers, p)
		running.Go(func() { p.run(ctx, &stop, send) })
	}
	s.stopProducers = func() {
		stop.Store(true)
		running.Wait()
	}
	s.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

func (s *endsScene) awaitTrouble(operators ...string) {
	s.Helper()
	s.awaitStatus(s.home, func(status api.Status) error {
		for _, operator := range operators {
			if got := status.Operators[operator].Health; got.State != "retrying" || got.LastError == "" {
				return fmt.Errorf("the health of %s is %+v", operator, got)
			}
		}
		return nil
	})
}

func (s *endsScene) query(sql string) (rows []string, err error) {
	conn, err := pgconn.Connect(s.ctx, s.postgres.URL(testserver.Password)+"/postgres")
	if err != nil {
		return nil, err
	}
	defer conn.Close(s.ctx)
	result := conn.ExecParams(s.ctx, sql, nil, nil, nil, nil).Read()
	for _, row := range result.Rows {
		rows = append(rows, string(row[0]))
	}
	return rows, result.Err
}

// sqlite returns the lines that a query prints. A table that is yet to be made has none.
func sqlite(ctx context.Context, path, sql string) []string {
	out, _ := exec.CommandContext(ctx, "sqlite3", "-readonly", path, sql).Output()
	return strings.Fields(string(out))
}

// outputs counts how often each sink has each record.
func (s *endsScene) outputs() map[string]map[string]int {
	const rows = `SELECT '{"by":"' || "by" || '","n":' || n || '}' FROM ends`
	lists := map[string][]string{"sqlite": sqlite(s.ctx, filepath.Join(s.dir, "ends.db"), rows)}
	lists["postgres"], _ = s.query(rows)
	lists["webhook"], _ = s.hook.received()
	for _, name := range []string{"file", "mqtt", "nats"} {
		text, _ := os.ReadFile(filepath.Join(s.dir, name+".jsonl"))
		lists[name] = strings.Fields(string(text))
	}
	outputs := map[string]map[string]int{}
	for sink, list := range lists {
		outputs[sink] = map[string]int{}
		for _, data := range list {
			outputs[sink][data]++
		}
	}
	return outputs
}

// flows waits until every sink has a record of each producer that is yet to be sent.
func (s *endsScene) flows() {
	s.Helper()
	var marks []string
	for _, p := range s.producers {
		marks = append(marks, reading(p.name, p.acknowledged.Load()+5))
	}
	s.await(func() error {
		if bodies, _ := s.hook.received(); !slices.Contains(bodies, marks[0]) { // which is cheap to ask
			return fmt.Errorf("the webhook lacks %s", marks[0])
		}
		for sink, got := range s.outputs() {
			if i := slices.IndexFunc(marks, func(mark string) bool { return got[mark] == 0 }); i >= 0 {
				return fmt.Errorf("%s lacks %s", sink, marks[i])
			}
		}
		return nil
	})
}

// complete holds the outputs to the table of repeats in docs/connectors.md.
func (s *endsScene) complete() error {
	outputs := s.outputs()
	for _, p := range s.producers {
		for n := range p.acknowledged.Load() {
			data := reading(p.name, n)
			committed := outputs["file"][data]
			if committed == 0 || p.name == "nats" && committed > 1 || p.name == "http" && committed > 1+p.doubtful[data] {
				return fmt.Errorf("%s was committed %d times", data, committed)
			}
			for sink, got := range outputs {
				if got[data] < committed || got[data] > committed && sink != "mqtt" {
					return fmt.Errorf("%s was committed %d times, and %s has it %d times", data, committed, sink, got[data])
				}
			}
		}
	}
	return nil
}
