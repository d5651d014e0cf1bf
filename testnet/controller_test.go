package testnet_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// A machine is a daemon whose battery and outside load a test sets.
type machine struct {
	*mesh.Daemon
	scene *scene
	dir   string
}

func (s *scene) addMachine(flags ...string) machine {
	s.Helper()
	m := machine{scene: s, dir: s.TempDir()}
	m.set("battery", 100)
	m.set("load", 0)
	var err error
	m.Daemon, err = s.mesh.Add(s.ctx, append(flags, "--battery-file", filepath.Join(m.dir, "battery"), "--load-file", filepath.Join(m.dir, "load"))...)
	s.must(err)
	s.must(s.mesh.AwaitLinks(s.ctx))
	return m
}

// keepToOneWorker lets a daemon claim cores that this machine has not got.
func (s *scene) keepToOneWorker() {
	for _, op := range s.topology.Operators {
		if op.Code != "" {
			op.Workers = 1
		}
	}
}

func (m machine) set(gauge string, percent int) {
	m.scene.must(os.WriteFile(filepath.Join(m.dir, gauge), fmt.Appendln(nil, percent), 0o600))
}

func (s *scene) awaitHosts(operator string, want ...*mesh.Daemon) {
	s.Helper()
	s.awaitStatus(s.home, func(status api.Status) error {
		if got := hosts(status, operator); !slices.Equal(got, mesh.Names(want...)) {
			return fmt.Errorf("%s runs on %v, and not %v", operator, got, mesh.Names(want...))
		}
		return nil
	})
}

// awaitExplained waits until `explain` says some words.
func (s *scene) awaitExplained(words ...string) {
	s.Helper()
	s.await(func() error {
		text := s.run(s.home, "explain", s.topology.Name)
		if slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) }) {
			return fmt.Errorf("explain does not say %q:\n%s", words, text)
		}
		return nil
	})
}

// slowDown leaves one worker able to take 16 of the 25 records that come each
// second, for the numbers in a range. It returns what undoes that.
func (s *scene) slowDown(operator string, from, to int) (undo func()) {
	return s.delay(operator, 60*time.Millisecond, from, to)
}

// delay makes each call of an operator wait, with no CPU, for the numbers in a range.
func (s *scene) delay(operator string, wait time.Duration, from, to int) (undo func()) {
	op := s.topology.Operators[operator]
	quick := op.Code
	op.Code = strings.Replace(op.Code, "export default function", "function work", 1) + fmt.Sprintf(`
export default async function (r, ctx) {
  if (%d <= r.n && r.n < %d) await new Promise((done) => setTimeout(done, %d));
  return work(r, ctx);
}`, from, to, wait.Milliseconds())
	return func() { op.Code = quick }
}

func TestWorkGoesToABetterPeerAndLeavesItsLowBattery(t *testing.T) {
	s := newScene(t, 1)
	s.keepToOneWorker()
	s.deploy()
	laptop := s.addMachine("--cores", "64")
	s.awaitHosts("totals", laptop.Daemon)
	s.awaitExplained("totals moves from d1 to d2: d2 has the rank")

	laptop.set("battery", 19)
	for _, operator := range []string{"split", "left", "right", "totals"} {
		s.awaitHosts(operator, s.home)
	}
	s.awaitExplained("totals moves from d2 to d1: d2 has 19% of its battery left")
	laptop.set("battery", 25)
	s.awaitExplained("has 25% of its battery left, and takes no new work under 30%")
	laptop.set("battery", 100)
	s.awaitHosts("split", laptop.Daemon)
	s.finishExactly()
}

func TestWorkLeavesAPeerThatOtherProgramsNeed(t *testing.T) {
	s := newScene(t, 1)
	s.keepToOneWorker()
	desk := s.addMachine("--cores", "64")
	s.topology.Weights = map[string]float64{"cpu": 0} // so that only the constraint can move it
	s.topology.Operators["totals"].Place = &workload.Place{Allow: []string{"d2", "site=lab"}}
	s.deploy()
	s.awaitHosts("totals", desk.Daemon)
	spare := s.addMachine("--label", "site=lab")
	desk.set("load", 100)
	s.awaitHosts("totals", spare.Daemon)
	s.awaitExplained("of its CPU to other programs", "is not in place.allow")
	s.finishExactly()
}

func TestClonesComeAndGo(t *testing.T) {
	t.Parallel()
	for _, operator := range []string{"split", "totals"} {
		t.Run(operator, func(t *testing.T) {
			s := newScene(t, 3)
			s.slowDown(operator, 0, 200)
			s.deploy()
			s.awaitStatus(s.home, func(status api.Status) error {
				instances := status.Operators[operator].Instances
				if len(slices.DeleteFunc(slices.Clone(instances), func(in api.Instance) bool { return in.In == 0 })) < 2 {
					return fmt.Errorf("%s has the instances %v", operator, instances)
				}
				return nil
			})
			s.awaitStatus(s.home, func(status api.Status) error {
				if got := hosts(status, operator); len(got) != 1 {
					return fmt.Errorf("%s still runs on %v", operator, got)
				}
				return nil
			})
			s.awaitExplained(operator+" is cloned to", "records are queueing", operator+" is retired from")
			s.finishExactly()
		})
	}
}

func TestWorkersComeAndGo(t *testing.T) {
	s := newScene(t, 1)
	s.addMachine("--cores", "4")
	s.topology.Operators["split"].Place = &workload.Place{Allow: []string{"d2"}}
	s.slowDown("split", 0, 100)
	s.deploy()
	for _, few := range []bool{false, true} {
		s.awaitStatus(s.home, func(status api.Status) error {
			if in := status.Operators["split"].Instances[0]; in.Workers > 4 || (in.Workers <= 1) != few {
				return fmt.Errorf("split has %d workers", in.Workers)
			}
			return nil
		})
	}
	s.finishExactly()
}

func TestAManualControllerLeavesTheBottleneckAndNamesIt(t *testing.T) {
	s := newScene(t, 2)
	s.topology.Controller = "manual"
	s.slowDown("split", 0, 200)
	s.deploy()
	status := s.awaitStatus(s.home, func(status api.Status) error {
		if status.Bottleneck != "split" {
			return fmt.Errorf("the bottleneck is %q", status.Bottleneck)
		}
		return nil
	})
	if !slices.ContainsFunc(status.Warnings, func(w string) bool { return strings.HasSuffix(w, "the controller is manual") }) {
		t.Errorf("the warnings are %q", status.Warnings)
	}
	s.awaitStatus(s.home, func(status api.Status) error {
		if status.Bottleneck != "" {
			return fmt.Errorf("%s is the bottleneck still", status.Bottleneck)
		}
		return nil
	})
	var e api.Explanation
	s.must(json.Unmarshal([]byte(s.run(s.home, "explain", "--json", workload.Name)), &e))
	if slices.ContainsFunc(e.Decisions, func(d api.Decision) bool { return d.Kind != "place" }) || len(e.Operators) != len(s.topology.Operators) {
		t.Errorf("it explains %+v", e)
	}
	s.finishExactly()
}

func TestTheReverseControllerChoosesTheWorstPeer(t *testing.T) {
	s := newScene(t, 1)
	s.keepToOneWorker()
	s.addMachine("--cores", "64")
	s.topology.Controller = "reverse"
	s.deploy()
	s.awaitHosts("totals", s.home)
	s.topology.Controller = "ranking"
	s.deploy()
	s.awaitHosts("totals", s.mesh.Daemon("d2"))
	s.finishExactly()
}
