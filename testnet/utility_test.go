package testnet_test

// Placement by utility, over networks with real delays and limits.

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

var (
	near = mesh.Path{Delay: time.Millisecond}
	far  = mesh.Path{Delay: 30 * time.Millisecond}
	slow = mesh.Path{Delay: 120 * time.Millisecond}
)

type operators = map[string]*workload.Operator

func lan(_, _ string) mesh.Path { return near }

func newShapedScene(t *testing.T, daemons int, paths mesh.Paths) *scene {
	t.Helper()
	needRoot(t)
	return newSceneOn(t, mesh.Config{Binary: binary, Paths: paths}, daemons)
}

// pass returns an operator that changes nothing, and may run on some daemons.
func pass(from string, on ...*mesh.Daemon) *workload.Operator {
	return &workload.Operator{
		From: []string{from}, Code: "export default function (r) { return r; }", Workers: 1,
		Place: &workload.Place{Allow: mesh.Names(on...)},
	}
}

// pipe returns the scene with another topology, in which home's numbers go through
// some operators, of which the last is "pass", and come back to it as they were.
func (s *scene) pipe(name string, ops operators) *scene {
	p := *s
	p.topology = s.newTopology()
	ops["numbers"], ops["out"] = p.topology.Operators["numbers"], workload.Sink("out", "pass")
	p.topology.Name, p.topology.Operators = name, ops
	return &p
}

func (s *scene) deployPipe() {
	s.Helper()
	s.run(s.home, "deploy", s.save(s.topology))
	s.flows("out")
}

// finishPipe is finishExactly for a pipe.
func (s *scene) finishPipe() {
	s.Helper()
	s.flows("out")
	s.topology.SetRate(0)
	s.run(s.home, "deploy", "--wait", s.save(s.topology))
	in, err1 := s.topology.Lines("numbers")
	out, err2 := s.topology.Lines("out")
	s.must(errors.Join(err1, err2, workload.CompareLines(in, out)))
}

// awaitUtility waits until the topology has a utility of which something holds.
func (s *scene) awaitUtility(holds func(api.UtilityDetail) bool) {
	s.Helper()
	s.awaitStatus(s.home, func(status api.Status) error {
		if u := status.UtilityDetail; u == nil || !holds(*u) {
			return fmt.Errorf("the utility of %s is %+v", status.Name, u)
		}
		return nil
	})
}

// neverMoved checks that every operator is where it was first placed.
func (s *scene) neverMoved() {
	s.Helper()
	var e api.Explanation
	s.must(json.Unmarshal([]byte(s.run(s.home, "explain", "--json", s.topology.Name)), &e))
	if slices.ContainsFunc(e.Decisions, func(d api.Decision) bool { return d.Kind != "place" }) {
		s.Errorf("the decisions for %s are %+v", s.topology.Name, e.Decisions)
	}
}

func TestASelectiveFilterSettlesNextToItsSource(t *testing.T) {
	s := newShapedScene(t, 1, mesh.Paths(lan).But("d1", "d2", mesh.Path{Delay: near.Delay, Rate: 200_000}))
	server := s.addMachine("--cores", "64").Daemon // so rank alone would take the filter there

	// Nine records in ten are noise, which alone would fill the link twice.
	noisy, filter := pass("numbers", s.home), pass("noisy", s.home, server)
	quietCode := noisy.Code
	noisy.Code = `const noise = "~".repeat(1800);
		export default function (r, ctx) { for (let i = 0; i < 9; i++) ctx.emit({ noise }); return r; }`
	filter.Code = "export default (r) => (r.noise ? null : r);"
	s = s.pipe("work", operators{"noisy": noisy, "filter": filter, "pass": pass("filter", server)})
	s.deployPipe()
	s.awaitHosts("filter", s.home)
	s.awaitUtility(func(u api.UtilityDetail) bool { return u.Bandwidth == 1 && u.Now == u.Best })
	s.flows("out")
	s.awaitHosts("filter", s.home)

	noisy.Code = quietCode // so that the rest of the numbers cost little
	s.must(s.mesh.Shape(s.home, server, near))
	s.finishPipe()
}

func TestAnOperatorLeavesALinkThatTurnsSlowUnlessManual(t *testing.T) {
	s := newShapedScene(t, 3, mesh.Sites(near, far, []string{"d2", "d3"}))
	farther, closer := s.mesh.Daemons[0], s.mesh.Daemons[1]
	auto := s.pipe("auto", operators{"pass": pass("numbers", closer, farther)})
	manual := s.pipe("manual", operators{"pass": pass("numbers", closer, farther)})
	manual.topology.Controller = "manual"
	for _, s := range []*scene{auto, manual} {
		s.deployPipe()
		s.awaitHosts("pass", closer)
	}

	s.must(s.mesh.Shape(s.home, closer, slow))
	auto.awaitHosts("pass", farther)
	auto.awaitExplained("pass moves from d2 to d1")
	manual.awaitUtility(func(u api.UtilityDetail) bool {
		return u.Now < u.Best && u.DelayMs > float64(slow.Delay.Milliseconds()) && strings.Contains(u.Why, "the controller is manual")
	})
	manual.flows("out")
	manual.neverMoved()

	s.must(s.mesh.Shape(s.home, closer, near))
	auto.finishPipe()
	manual.finishPipe()
}

func TestAHighPriorityDisplacesALowOne(t *testing.T) {
	s := newShapedScene(t, 2, mesh.Sites(near, far, []string{"d1", "d2"}))
	closer := s.mesh.Daemons[0]
	farther := s.addMachine("--cores", "64").Daemon // room for all, whatever speed it has measured
	// Each needs 60% of the closer daemon's one core. Being far is bad, and sharing that core is worse.
	// Records are few and slow, so that a busy machine adds little to what each seems to cost.
	const rate, cost = 8, 75 * time.Millisecond
	var finish []func()
	deploy := func(name string, priority int) *scene {
		rival := s.pipe(name, operators{"pass": pass("numbers", closer, farther)})
		rival.topology.Operators["pass"].Workers = 0
		rival.topology.Priority, rival.topology.Utility = priority, "priority * POWER(cpu, 4) / (1 + 10 * delay)"
		rival.topology.SetRate(rate)
		finish = append(finish, rival.delay("pass", cost, 0, numbers), rival.finishPipe)
		rival.run(s.home, "deploy", s.save(rival.topology))
		rival.run(s.home, "scale", name+"/pass", "1") // it may move, but not be cloned
		return rival
	}
	low := deploy("low", 1)
	low.awaitHosts("pass", closer)
	high := deploy("high", 10)
	low.awaitHosts("pass", farther)
	high.awaitHosts("pass", closer)

	// It is priority that wins, and not being the newest.
	deploy("late", 1).awaitHosts("pass", farther)
	high.awaitHosts("pass", closer)
	for _, step := range finish {
		step()
	}
}

func TestDaemonsWithNoDirectLinkWorkThroughAThird(t *testing.T) {
	s := newShapedScene(t, 3, mesh.Paths(lan).But("d2", "d3", mesh.Path{Cut: true}))
	s = s.pipe("work", operators{"pass": pass("numbers", s.mesh.Daemon("d2"))})
	s.deployPipe()
	s.finishPipe()
}

func TestAnEdgeTakesADetourAndOutlivesItsRelay(t *testing.T) {
	s := newShapedScene(t, 3, mesh.Paths(lan).But("d1", "d3", slow))
	host, relay := s.mesh.Daemons[0], s.mesh.Daemons[1]
	s = s.pipe("work", operators{"pass": pass("numbers", host)})
	s.deployPipe()
	s.awaitUtility(func(u api.UtilityDetail) bool {
		return slices.Equal(u.Relays, []string{"traffic between d1 and d3 is relayed by d2"})
	})
	s.flows("out")
	s.awaitKeepers(3, s.mesh.Daemons...)

	relay.Kill()
	s.flows("out")
	s.awaitUtility(func(u api.UtilityDetail) bool { return len(u.Relays) == 0 })
	s.must(s.mesh.Shape(s.home, host, near))
	s.finishPipe()
}

func TestACoordinatorsDeathChangesNothingForTheStream(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary, Isolated: noIsolation == nil, Flags: []string{"--cluster-size", "3"}}, 5)
	clusters, err := s.mesh.AwaitClusters(s.ctx)
	s.must(err)
	// Five need two clusters, so one has a coordinator that is not home. The operator is in that one if it can be.
	var coordinator, host *mesh.Daemon
	for name, members := range clusters {
		if name != s.home.Name {
			coordinator, host = s.mesh.Daemon(name), s.home
			if others := slices.DeleteFunc(members, func(m string) bool { return m == name }); len(others) > 0 {
				host = s.mesh.Daemon(others[0])
				break
			}
		}
	}
	if coordinator == nil {
		t.Fatalf("the clusters are %v", clusters)
	}
	s = s.pipe("work", operators{"pass": pass("numbers", host)})
	s.deployPipe()
	s.awaitStatus(s.home, func(status api.Status) error { // since it may be a keeper too
		if len(status.Voters) < 3 {
			return fmt.Errorf("the voters are %v", status.Voters)
		}
		return nil
	})

	coordinator.Kill()
	s.flows("out")
	_, err = s.mesh.AwaitClusters(s.ctx)
	s.must(err)
	s.awaitUtility(func(u api.UtilityDetail) bool { return u.Now > 0 })
	s.neverMoved()
	s.finishPipe()
}

// awaitPriority waits until `status --json` gives a priority, with some words in its cause.
func (s *scene) awaitPriority(want float64, cause string) {
	s.Helper()
	s.awaitUtility(func(u api.UtilityDetail) bool { return u.Priority == want && strings.Contains(u.PriorityCause, cause) })
	var status struct {
		Detail struct{ Priority float64 } `json:"utility_detail"`
	}
	s.must(json.Unmarshal([]byte(s.run(s.home, "status", "--json", s.topology.Name)), &status))
	if status.Detail.Priority != want {
		s.Errorf("the priority is %g, and should be %g", status.Detail.Priority, want)
	}
}

// A viewer's priority is in TestTheLimitsOfATab, which has a browser.
func TestPriorityFollowsAScheduleAndData(t *testing.T) {
	s := newScene(t, 1)
	s = s.pipe("work", operators{"pass": pass("numbers", s.home)})
	zone, err := time.LoadLocation("Asia/Tokyo")
	s.must(err)
	period := func(from, to time.Duration, value int) map[string]any {
		now := time.Now().In(zone)
		return map[string]any{"from": now.Add(from).Format("15:04"), "to": now.Add(to).Format("15:04"), "value": value}
	}
	s.topology.Priority = map[string]any{"default": 2, "tz": zone.String(), "schedule": []any{period(time.Hour, 23*time.Hour, 20)}}
	s.deployPipe()
	s.awaitPriority(2, "description")
	s.topology.Priority = map[string]any{"default": 2, "tz": zone.String(), "schedule": []any{period(-time.Hour, time.Hour, 10)}}
	s.deployPipe()
	s.awaitPriority(10, "schedule")

	// The priority follows how far the stream has got, so it rises with no update.
	s.topology.Operators["urgency"] = &workload.Operator{From: []string{"numbers"}, Code: "export default (r) => r.n + 100;"}
	s.topology.Priority = map[string]any{"from": "urgency"}
	s.deployPipe()
	least := 100.0
	for range 2 {
		s.awaitUtility(func(u api.UtilityDetail) bool {
			if u.Priority <= least || !strings.Contains(u.PriorityCause, "urgency") {
				return false
			}
			least = u.Priority
			return true
		})
	}
	s.finishPipe()
}
