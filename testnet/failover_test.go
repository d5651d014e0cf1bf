package testnet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// roles each return a daemon that has that role.
var roles = map[string]func(*scene) *mesh.Daemon{
	"stateless":  func(s *scene) *mesh.Daemon { return s.hostOf("split") },
	"keyed":      func(s *scene) *mesh.Daemon { return s.hostOf("totals") },
	"supervisor": (*scene).supervisor,
}

// hostOf moves an operator to a bystander, and waits until it works there.
func (s *scene) hostOf(operator string) *mesh.Daemon {
	s.Helper()
	d := s.bystander()
	s.migrate(operator, d)
	s.flows()
	return d
}

func TestFreezeForTenSeconds(t *testing.T) {
	t.Parallel()
	for name, find := range roles {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 3)
			s.deploy()
			victim := find(s)
			s.must(victim.Freeze())
			thaw := time.After(10 * time.Second)
			s.flows()
			s.flows() // the first may have been what was already under way
			<-thaw
			s.must(victim.Thaw())
			s.must(s.mesh.AwaitLinks(s.ctx))
			s.finishExactly()
		})
	}
}

func TestKill(t *testing.T) {
	t.Parallel()
	for name, find := range roles {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 3)
			s.deploy()
			find(s).Kill()
			s.finishExactly()
		})
	}
}

func TestTheTopologyWaitsForItsFiles(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	witness := s.bystander()
	s.home.Kill()
	s.awaitState(witness, api.Pending, s.home.Name+" has its file, and is away")
	s.restart(s.home)
	s.awaitState(witness, api.Running, "")
	s.finishExactly()
}

func TestKillEveryDaemon(t *testing.T) {
	s := newScene(t, 3)
	s.deploy()
	for _, d := range s.mesh.Daemons {
		d.Kill()
	}
	s.restart(s.mesh.Daemons...)
	s.finishExactly()
}

func TestTimersSurviveAKill(t *testing.T) {
	s := newScene(t, 3)
	// Only a key's first record sets its timer, so a lost timer stays lost.
	s.topology.Operators["clock"] = &workload.Operator{From: []string{"numbers"}, Key: "key", Code: `
		export default function (_, ctx) {
		  if (ctx.state === undefined) { ctx.state = 0; ctx.setTimer(500); }
		}
		export function timer(ctx) {
		  ctx.setTimer(500);
		  return { key: ctx.key, n: ++ctx.state };
		}`}
	s.topology.Operators["ticks"] = workload.Sink("ticks", "clock")
	s.deploy()
	victim := s.hostOf("clock")
	s.flows("ticks")
	victim.Kill()
	s.flows("ticks")
	s.finishExactly()

	lines, err := s.topology.Lines("ticks")
	s.must(err)
	var ticks [workload.Keys]int
	for _, line := range lines {
		r, err := workload.Parse(line)
		s.must(err)
		if ticks[r.Key]++; *r.N != ticks[r.Key] {
			t.Fatalf("tick %d of key %d is %s", ticks[r.Key], r.Key, line)
		}
	}
}

func TestAtLeastOnceLosesNothingInAKill(t *testing.T) {
	s := newScene(t, 3)
	s.topology.Guarantee = "at-least-once"
	s.deploy()
	s.migrate("split", s.bystander())
	s.hostOf("totals").Kill()
	got := s.finish()

	// State goes back with the position, so even a repeated record is the same.
	for _, sink := range [][2][]string{{quiet.Ordered, got.Ordered}, {quiet.Keyed, got.Keyed}} {
		s.must(workload.CompareLines(slices.Sorted(slices.Values(sink[0])), slices.Compact(slices.Sorted(slices.Values(sink[1])))))
	}
}
