package testnet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// The stream lasts four minutes, so that every fault finds it flowing even on a slow
// machine. A test lifts the rate when it has seen the topology recover.
const (
	numbers = 6000
	rate    = 25
)

// A scene is a mesh and the workload. Its methods end the test if they fail.
type scene struct {
	*testing.T
	ctx      context.Context
	mesh     *mesh.Mesh
	home     *mesh.Daemon // deploys, and so has the files
	topology *workload.Topology
	shaped   bool // its links have delays and limits
}

// newScene starts daemons, in namespaces if it can: there, nothing takes the port
// of one that is down. Home is the youngest, so with three it does not supervise.
func newScene(t *testing.T, daemons int) *scene {
	return newSceneOn(t, mesh.Config{Binary: binary, Isolated: noIsolation == nil}, daemons)
}

func newSceneOn(t *testing.T, c mesh.Config, daemons int) *scene {
	t.Helper()
	return startScene(admitDaemons(t, daemons), t, c, daemons)
}

func startScene(ctx context.Context, t *testing.T, c mesh.Config, daemons int) *scene {
	t.Helper()
	s := &scene{T: t, ctx: ctx, shaped: c.Paths != nil}
	s.topology = s.newTopology()
	c.Flags = append([]string{"--cores", "1"}, c.Flags...)
	var err error
	s.mesh, err = mesh.Start(ctx, c, daemons)
	s.must(err)
	s.home = s.mesh.Daemons[daemons-1]
	t.Cleanup(func() {
		if err := s.mesh.Crashes(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log("\n" + s.mesh.Report(context.Background(), s.topology.Name))
		}
		s.must(s.mesh.Close())
	})
	return s
}

func (s *scene) newTopology() *workload.Topology {
	topology, err := workload.New(s.TempDir(), numbers, rate)
	s.must(err)
	if !s.shaped { // then any delay is this machine's own, and a busy one must not set off moves
		topology.Reconfigure = map[string]string{"max_delay": "1h"}
	}
	return topology
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) await(unmet func() error) {
	s.Helper()
	s.must(mesh.Await(s.ctx, unmet))
}

func (s *scene) run(d *mesh.Daemon, args ...string) string {
	s.Helper()
	out, err := d.Run(s.ctx, args...)
	s.must(err)
	return out
}

// failsWith checks that a command or a daemon exited with 1, and what it said.
func (s *scene) failsWith(err error, words ...string) {
	s.Helper()
	exit, ok := errors.AsType[*mesh.ExitError](err)
	if !ok || exit.Code != 1 || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(exit.Stderr, w) }) {
		s.Fatalf("got %v, want exit status 1 and the words %q", err, words)
	}
}

func (s *scene) save(topology *workload.Topology) string {
	s.Helper()
	path, err := topology.Save()
	s.must(err)
	return path
}

// deploy deploys the topology as it now is, and waits until records flow.
func (s *scene) deploy() {
	s.Helper()
	s.run(s.home, "deploy", s.save(s.topology))
	s.flows()
}

// steer runs migrate or scale, and returns the peers that it says the operator is on.
func (s *scene) steer(command, operator, to string) []string {
	s.Helper()
	var status api.Status
	s.must(json.Unmarshal([]byte(s.run(s.home, command, "--json", workload.Name+"/"+operator, to)), &status))
	return hosts(status, operator)
}

func (s *scene) migrate(operator string, to *mesh.Daemon) {
	s.Helper()
	if got := s.steer("migrate", operator, to.Name); !slices.Equal(got, mesh.Names(to)) {
		s.Fatalf("after a move to %s, %s runs on %v", to.Name, operator, got)
	}
}

func (s *scene) restart(daemons ...*mesh.Daemon) {
	s.Helper()
	s.must(mesh.Restart(s.ctx, daemons...))
	s.must(s.mesh.AwaitLinks(s.ctx))
}

func (s *scene) status() api.Status {
	s.Helper()
	return s.awaitStatus(s.home, func(api.Status) error { return nil })
}

func (s *scene) awaitStatus(d *mesh.Daemon, unmet func(api.Status) error) api.Status {
	s.Helper()
	status, err := d.AwaitStatus(s.ctx, s.topology.Name, unmet)
	s.must(err)
	return status
}

// awaitState waits until d reports a state, with some words in its reason.
func (s *scene) awaitState(d *mesh.Daemon, state, words string) {
	s.Helper()
	s.awaitStatus(d, func(status api.Status) error {
		if status.State != state || !strings.Contains(status.Reason, words) {
			return fmt.Errorf("%s says %s (%s), and not %s (%s)", d.Name, status.State, status.Reason, state, words)
		}
		return nil
	})
}

func hosts(status api.Status, operator string) (peers []string) {
	for _, in := range status.Operators[operator].Instances {
		peers = append(peers, in.Peer)
	}
	slices.Sort(peers)
	return peers
}

// supervisor returns the daemon that supervises, which must not be home.
func (s *scene) supervisor() *mesh.Daemon {
	s.Helper()
	d := s.mesh.Daemon(s.status().Supervisor)
	if d == nil || d == s.home {
		s.Fatalf("the supervisor is %q, and should be an older daemon than %s", s.status().Supervisor, s.home.Name)
	}
	return d
}

// bystander returns a daemon that is neither home nor the supervisor.
func (s *scene) bystander() *mesh.Daemon {
	s.Helper()
	supervisor := s.supervisor()
	return s.mesh.Daemons[slices.IndexFunc(s.mesh.Daemons, func(d *mesh.Daemon) bool { return d != s.home && d != supervisor })]
}

// latest returns the highest n of each key in a sink that is being written.
func (s *scene) latest(sink string) (latest [workload.Keys]int) {
	text, _ := os.ReadFile(s.topology.Path(sink)) // it may not exist yet
	for line := range strings.Lines(string(text)) {
		if r, err := workload.Parse(line); err == nil && r.N != nil {
			latest[r.Key] = max(latest[r.Key], *r.N)
		}
	}
	return latest
}

// flows waits until every key has got further in some sinks than any key has now.
// By default they are the workload's two.
func (s *scene) flows(sinks ...string) {
	s.Helper()
	if sinks == nil {
		sinks = []string{"ordered", "keyed"}
	}
	mark := 0
	for _, sink := range sinks {
		latest := s.latest(sink)
		mark = max(mark, slices.Max(latest[:]))
	}
	s.await(func() error {
		for _, sink := range sinks {
			if latest := s.latest(sink); slices.Min(latest[:]) <= mark {
				return fmt.Errorf("not every key in %s has passed %d: %v", sink, mark, latest)
			}
		}
		return nil
	})
}

// finish checks that records flow, lets the rest through, and returns the output.
func (s *scene) finish() workload.Output {
	s.Helper()
	s.flows() // first, since an update restarts everything, and could hide a stall
	s.topology.SetRate(0)
	s.run(s.home, "deploy", "--wait", s.save(s.topology))
	output, err := s.topology.Output()
	s.must(err)
	return output
}

// finishExactly finishes, and checks that no fault shows in the output.
func (s *scene) finishExactly() {
	s.Helper()
	s.must(workload.Compare(quiet, s.finish()))
}

// events returns the events that d has heard.
func (s *scene) events(d *mesh.Daemon) (events []api.Event) {
	s.Helper()
	for line := range strings.Lines(s.run(d, "events", "--json", "--follow=false")) {
		var e api.Event
		s.must(json.Unmarshal([]byte(line), &e))
		events = append(events, e)
	}
	return events
}
