package testnet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/mqtt"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// A plant is a broker that numbers are published on, and a webhook with a gate.
type plant struct {
	*testing.T
	ctx       context.Context
	dir       string
	broker    *testserver.Server
	publisher connector.Sender
	hook      *httptest.Server
	published int

	mu   sync.Mutex
	open bool
	got  map[int]bool
}

func newPlant(ctx context.Context, t *testing.T) *plant {
	p := &plant{T: t, ctx: ctx, dir: t.TempDir(), got: map[int]bool{}}
	var err error
	p.broker, err = testserver.Mosquitto(ctx, t.TempDir(), "max_queued_messages 100000", "log_type information", "log_type subscribe")
	ct.Must(t, err)
	t.Cleanup(p.broker.Kill)
	p.publisher, err = mqtt.NewSink(ct.Env(topology.Remote{URL: p.broker.URL(testserver.Password), Topics: []string{"numbers"}, QoS: 1}))
	ct.Must(t, err)
	ct.Must(t, p.publisher.Connect(ctx))
	t.Cleanup(func() { p.publisher.Close() })
	p.hook = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var batch []int
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.open || json.Unmarshal(body, &batch) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for _, n := range batch {
			p.got[n] = true
		}
	}))
	t.Cleanup(p.hook.Close)
	return p
}

// write saves a topology whose source is called in, and returns its path.
func (p *plant) write(sourceKeys, operators string) string {
	text := fmt.Sprintf("name: plant\noperators:\n  in: {source: {type: mqtt, url: %q, %s}}\n  %s\n",
		p.broker.URL(password), sourceKeys, strings.ReplaceAll(operators, "HOOK", p.hook.URL))
	path := filepath.Join(p.dir, "plant.yaml")
	ct.Must(p.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const toHook = `out: {from: in, sink: {type: http, url: "HOOK", batch: 1000}}`

func (p *plant) publish(n int) {
	var texts []string
	for range n {
		texts, p.published = append(texts, fmt.Sprint(p.published)), p.published+1
	}
	for part := range slices.Chunk(texts, connector.MaxItems) {
		ct.Send(p.T, p.publisher, ct.Items(part...))
	}
}

func (p *plant) setGate(open bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = open
}

func (p *plant) missing() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.got) != p.published {
		return fmt.Errorf("the webhook has %d of %d numbers", len(p.got), p.published)
	}
	return nil
}

func (s *scene) awaitIn(operator string, n int) {
	s.Helper()
	s.awaitStatus(s.home, func(status api.Status) error {
		if got := status.Operators[operator].In; got != uint64(n) {
			return fmt.Errorf("%s has taken %d records, and not %d", operator, got, n)
		}
		return nil
	})
}

func (s *scene) says(text string, words ...string) {
	s.Helper()
	for _, w := range words {
		if !strings.Contains(text, w) {
			s.Fatalf("it does not say %q:\n%s", w, text)
		}
	}
}

func TestStopKeepsWhatAWebhookThatIsDownHasNotTaken(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	s.topology.Name = "plant"
	p := newPlant(s.ctx, t)
	file := p.write("topic: numbers", toHook)
	s.run(s.home, "deploy", file)
	p.publish(50_000)
	s.awaitIn("in", 50_000)

	_, err := s.home.Run(s.ctx, "remove", "--now", "plant")
	s.failsWith(err, "is left as it was", "50,000 records", "--force")
	_, err = s.home.Run(s.ctx, "status", "--check")
	s.failsWith(err, "plant/out is retrying")
	s.says(s.run(s.home, "stop", "plant"), "plant is stopped", "It keeps 50,000 records")
	_, err = s.home.Run(s.ctx, "deploy", "--fresh", file)
	s.failsWith(err, "is left as it was", "50,000 records")
	s.run(s.home, "status", "--check")

	p.publish(100) // which the broker keeps for it
	p.setGate(true)
	s.run(s.home, "deploy", file)
	s.await(p.missing)
}

func TestStopAndFreshDeliverFirstAndStateOutlastsAStop(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 2)
	s.topology.Name = "plant"
	p := newPlant(s.ctx, t)
	file := p.write("topic: numbers", toHook+`
  count: {from: in, key: none, code: "export default (r, ctx) => (ctx.state = (ctx.state ?? 0) + 1)"}
  counts: {from: count, sink: {type: file, path: counts.jsonl}}`)
	counts := func(name string, n int) {
		s.Helper()
		text, err := os.ReadFile(filepath.Join(p.dir, name))
		s.must(err)
		if lines := strings.Fields(string(text)); len(lines) != n || lines[n-1] != fmt.Sprint(n) {
			s.Fatalf("%s has %d counts, up to %v, and not %d", name, len(lines), lines[max(len(lines)-1, 0):], n)
		}
	}
	// drains runs a command while records wait for the webhook, which opens only once the sources have stopped.
	drains := func(args ...string) string {
		s.Helper()
		p.setGate(false)
		taken := s.status().Operators["in"].In
		p.publish(300)
		s.awaitIn("in", int(taken)+300)
		go func() {
			_, _ = s.home.AwaitStatus(s.ctx, "plant", func(status api.Status) error {
				if !status.Draining || status.Owed != 300 {
					return errors.New("it is not draining")
				}
				return nil
			})
			p.setGate(true)
		}()
		out := s.run(s.home, args...)
		s.must(p.missing())
		return out
	}

	s.run(s.home, "deploy", file)
	drains("stop", "plant")
	counts("counts.jsonl", 300)
	s.run(s.home, "start", "plant")
	drains("stop", "plant")
	s.run(s.home, "deploy", file)
	s.says(drains("deploy", "--fresh", file), "Discarded the state of 1 key")
	counts("counts.1.jsonl", 900)
	s.says(drains("remove", "plant"), "plant is removed")
	counts("counts.jsonl", 300)
}

func TestRemoveGivesUpItsShareOfAGroup(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	p := newPlant(s.ctx, t)
	p.setGate(true)
	file := p.write("topic: $share/g/numbers", toHook)
	s.run(s.home, "deploy", file)
	text, err := os.ReadFile(file)
	s.must(err)
	s.must(os.WriteFile(file, []byte(strings.Replace(string(text), "name: plant", "name: other", 1)), 0o600))
	s.run(s.home, "deploy", file)
	s.run(s.home, "stop", "plant")
	s.run(s.home, "remove", "plant")
	p.publish(100)
	s.await(p.missing)

	out, err := exec.CommandContext(s.ctx, binary, "run", file).CombinedOutput()
	if s.says(string(out), "--consume"); err == nil {
		s.Error("run has joined the group")
	}
}

// A localRun is `wlsp2p run` on a plant.
type localRun struct {
	*exec.Cmd
	plant *plant
	log   string
}

func (p *plant) startRun(file string) localRun {
	r := localRun{exec.CommandContext(p.ctx, binary, "run", file), p, filepath.Join(p.TempDir(), "log")}
	log, err := os.Create(r.log)
	ct.Must(p.T, err)
	defer log.Close()
	subscribed := strings.Count(p.broker.Log(), " numbers")
	r.Dir, r.Stderr = p.dir, log
	ct.Must(p.T, r.Start())
	ct.Must(p.T, mesh.Await(p.ctx, func() error {
		if strings.Count(p.broker.Log(), " numbers") == subscribed {
			return errors.New("it has not subscribed")
		}
		return nil
	}))
	return r
}

func (r localRun) awaitFile(path, words string) {
	r.plant.Helper()
	ct.Must(r.plant.T, mesh.Await(r.plant.ctx, func() error {
		if text, _ := os.ReadFile(path); !strings.Contains(string(text), words) {
			return fmt.Errorf("%s lacks %q:\n%s", filepath.Base(path), words, text)
		}
		return nil
	}))
}

func TestAnInterruptedRunDeliversAndFinishes(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	s.topology.Name = "plant"
	p := newPlant(s.ctx, t)
	s.run(s.home, "deploy", p.write("topic: numbers", "out: {from: in, sink: {type: file, path: deployed.jsonl}}"))
	file := p.write("topic: numbers", toHook+`
  seen: {from: in, sink: {type: file, path: seen.jsonl}}
  total: {query: "STREAM COUNT(*) AS n FROM in WINDOW TUMBLING 36500d"}
  totals: {from: total, sink: {type: file, path: totals.jsonl}}`)

	run := p.startRun(file)
	p.publish(500)
	run.awaitFile(filepath.Join(p.dir, "seen.jsonl"), "499\n")
	s.must(run.Process.Signal(syscall.SIGTERM))
	run.awaitFile(run.log, "interrupt again")
	p.setGate(true)
	s.must(run.Wait())
	s.must(p.missing())
	run.awaitFile(filepath.Join(p.dir, "totals.jsonl"), `{"n":500}`)
	s.awaitIn("in", 500) // the deployed one has kept its session

	p.setGate(false)
	run = p.startRun(file)
	p.publish(20)
	run.awaitFile(filepath.Join(p.dir, "seen.jsonl"), "519\n")
	s.must(run.Process.Signal(os.Interrupt))
	run.awaitFile(run.log, "interrupt again")
	s.must(run.Process.Signal(os.Interrupt))
	if err := run.Wait(); run.ProcessState.ExitCode() != 1 {
		s.Errorf("it ends with %v", err)
	}
	run.awaitFile(run.log, "has dropped 2")
}

func TestASecondAdminUpdatesATopologyWhoseFilesStay(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 2)
	s.deploy()
	other := s.newTopology() // the same, in a folder of its own
	other.Operators["split"].Params["unread"] = true
	s.run(s.mesh.Daemons[0], "deploy", s.save(other))
	s.flows()
	if _, err := os.Stat(other.Path("keyed")); err == nil {
		s.Error("the sink has moved")
	}
	s.finishExactly()
}
