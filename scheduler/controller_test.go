package scheduler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A trial is a model whose peers take 200 records a second each, unless adjusted.
type trial struct {
	*testing.T
	*model
}

func newTrial(t *testing.T, kind, ids string, adjust func(*topology.Topology, wire.Peers)) trial {
	top, peers := pipeline(kind), plantest.Peers(strings.Fields(ids)...)
	if adjust != nil {
		adjust(top, peers)
	}
	return trial{t, newModel(t, top, peers)}
}

func pipeline(kind string) *topology.Topology {
	top := plantest.Topology("in:file s:" + kind + "<in out:sink<s")
	if kind == "keyed" {
		top.Operator("s").Partitions = 8
	}
	return top
}

// after runs at a demand, and checks where s then is.
func (t trial) after(d time.Duration, demand float64, want string) {
	t.Helper()
	t.demand = demand
	if t.run(d); strings.Join(t.on(), " ") != want {
		t.Fatalf("it runs on %v, want %s; the decisions were %v", t.on(), want, t.decisions)
	}
}

func (t trial) decided(kind, cause string) {
	t.Helper()
	if last := t.decisions[len(t.decisions)-1]; last.Kind != kind || !strings.Contains(last.Cause, cause) {
		t.Fatalf("the last decision is %v, want a %s because %q", last, kind, cause)
	}
}

func TestClonesFollowTheLoad(t *testing.T) {
	for kind, first := range map[string]string{"pure": "a b c d e", "keyed": "a b c d e f g h"} {
		m := newTrial(t, kind, "a b c d e f g h", nil)
		m.after(20*time.Second, 40, "a")
		m.after(2*time.Second, 500, first)
		m.decided("clone", "records are queueing")
		if m.after(time.Second, 500, first); !m.keepsUp() {
			t.Errorf("%s: %.0f records wait", kind, m.queue())
		}
		m.after(15*time.Second, 40, "a")
		m.decided("retire", "% busy at most")
	}
}

func TestAStageThatKeepsUpIsClonedAboveTheMark(t *testing.T) {
	m := newTrial(t, "pure", "a b c", nil)
	m.after(time.Minute, 150, "a")
	m.after(10*time.Second, 180, "a b")
	m.after(time.Minute, 130, "a b")
	m.after(15*time.Second, 110, "a")
}

func TestClonesGatherOnABetterPeer(t *testing.T) {
	m := newTrial(t, "pure", "a b c d", func(_ *topology.Topology, p wire.Peers) { p[3].Alive, p[3].Cores = false, 16 })
	m.after(20*time.Second, 400, "a b c")
	m.peers[3].Alive = true
	m.after(30*time.Second, 400, "d")
}

func TestOnlyAClearlyBetterPeerIsWorthAMove(t *testing.T) {
	m := newTrial(t, "keyed", "a b c", func(_ *topology.Topology, p wire.Peers) { p[1].Alive, p[2].Alive = false, false })
	m.after(5*time.Second, 10, "a")
	m.peers[1].Alive, m.peers[1].Cores = true, 3
	m.after(time.Minute, 10, "a")
	m.peers[2].Alive, m.peers[2].Cores = true, 4
	m.after(3*time.Second, 10, "a")
	m.after(3*time.Second, 10, "c")
	m.decided("move", "c has the rank 1.25, and a only 1.12")
}

func TestAnIdleTopologyMovesOnlyOnceRecordsComeAgain(t *testing.T) {
	m := newTrial(t, "keyed", "a b", func(_ *topology.Topology, p wire.Peers) { p[1].Alive = false })
	m.after(5*time.Second, 10, "a")
	m.after(dormantIn+time.Second, 0, "a")
	m.peers[1].Alive, m.peers[1].Cores = true, 16
	m.after(time.Minute, 0, "a")
	m.after(6*time.Second, 10, "b")
}

func TestAPeerThatOverstatesItsSpeedIsNotChasedForEver(t *testing.T) {
	m := newTrial(t, "pure", "a b", func(_ *topology.Topology, p wire.Peers) { p[1].Alive, p[1].Speed = false, 30 })
	m.bluff["b"] = 100
	m.after(5*time.Second, 100, "a")
	m.peers[1].Alive = true
	if m.run(time.Minute); len(m.run(10*time.Minute)) > 0 || !m.keepsUp() {
		t.Errorf("%.0f records wait, after %v", m.queue(), m.decisions)
	}
}

func TestAPeerThatWasSlowIsTriedAgainEverMoreSeldom(t *testing.T) {
	m := newTrial(t, "pure", "a b", func(_ *topology.Topology, p wire.Peers) { p[1].Speed = 30 })
	for _, wait := range []time.Duration{5 * time.Minute, 20 * time.Minute} {
		m.bluff["b"] = 100
		m.after(30*time.Second, 40, "b")
		m.peers[1].Alive = false
		m.after(time.Second, 40, "a")
		m.peers[1].Alive = true
		clear(m.bluff)
		m.after(wait-10*time.Second, 40, "a")
		m.after(20*time.Second, 40, "b")
	}
}

func TestACloneThatGetsNoWorkIsRetiredHoweverItRanks(t *testing.T) {
	m := newTrial(t, "pure", "a b", nil)
	m.bluff["a"], m.bluff["b"] = 10, 10
	m.after(10*time.Second, 25, "a b")
	clear(m.bluff) // the records have become cheap, and only b has shown that
	m.starved = "a"
	m.after(30*time.Second, 25, "b")
	m.starved = ""
	m.after(10*time.Second, 300, "a b")
}

func TestASlowPeerGetsNoPartition(t *testing.T) {
	m := newTrial(t, "keyed", "a b", func(_ *topology.Topology, p wire.Peers) { p[1].Speed = 0.1 })
	m.after(20*time.Second, 300, "a")
	if operator, why := m.Bottleneck(m.graph); operator != "s" || why != "the other peers are too slow to help" {
		t.Errorf("the bottleneck is %q: %s", operator, why)
	}
	m.run(time.Second)
	if m.after(time.Minute, 10, "a"); m.memory.stages["s"].bottleneck != "" {
		t.Error("it is a bottleneck still")
	}
}

func TestASlowPeerThatRanksHigherDoesNotHideAFastOne(t *testing.T) {
	m := newTrial(t, "keyed", "a b c d", func(top *topology.Topology, p wire.Peers) {
		top.Controller, p[2].Alive, p[3].Alive = topology.Reverse, false, false
		p[2].Speed, p[3].Speed = 0.15, 2
	})
	m.after(10*time.Second, 300, "a b")
	m.peers[2].Alive, m.peers[3].Alive = true, true
	m.after(10*time.Second, 600, "a b d")
}

func TestABatteryIsEmptiedAndUsedAgainOnlyWellAbove(t *testing.T) {
	m := newTrial(t, "pure", "a b", func(_ *topology.Topology, p wire.Peers) { p[1].Cores, p[1].Metrics = 8, battery(100) })
	m.after(5*time.Second, 300, "b")
	m.peers[1].Metrics = battery(19)
	m.after(time.Second, 300, "a")
	m.decided("move", "b has 19% of its battery left")
	m.peers[1].Metrics = battery(29)
	m.after(time.Minute, 300, "a")
	m.peers[1].Metrics.Charging = true
	m.after(30*time.Second, 300, "b")
}

func TestOutsideLoadMovesAStageOnlyIfItLasts(t *testing.T) {
	m := newTrial(t, "pure", "a b", nil)
	m.after(5*time.Second, 5, "a")
	m.loads["a"] = 1
	m.run(2 * time.Second)
	m.loads["a"] = 0
	m.after(time.Minute, 5, "a")
	m.loads["a"] = 1
	m.after(3*time.Second, 5, "b")
}

func TestStateGoesToAPeerThatHasRoomForItAndStaysThere(t *testing.T) {
	m := newTrial(t, "keyed", "a b c", func(_ *topology.Topology, p wire.Peers) {
		p[0].Cores, p[0].Memory, p[1].Memory, p[2].Memory = 8, 400e6, 400e6, 4e9
	})
	m.after(5*time.Second, 5, "a")
	m.state = 200e6
	m.after(10*time.Second, 5, "c")
	m.decided("move", "a has room for only 100 MB of state")
	m.after(5*time.Minute, 5, "c")
	m.state = 2e9 // which fits nowhere
	m.after(time.Minute, 5, "c")
}

func TestWhatAUserHasFixedIsLeftAlone(t *testing.T) {
	manual := newTrial(t, "pure", "a b", func(top *topology.Topology, _ wire.Peers) { top.Controller = topology.Manual })
	migrated := newTrial(t, "pure", "a b", nil)
	migrated.plan.Choices = map[string]*wire.Choice{"s": {Peer: "a"}}
	for want, m := range map[string]trial{"the controller is manual": manual, "until `wlsp2p scale t/s auto`": migrated} {
		m.after(time.Second, 10, "a")
		m.peers[0].Metrics, m.peers[1].Cores = battery(5), 64
		m.after(time.Minute, 1000, "a")
		if _, why := m.Bottleneck(m.graph); !strings.Contains(why, want) {
			t.Errorf("got %q, want %q", why, want)
		}
	}
	migrated.plan.Choices = nil
	migrated.after(time.Second, 1000, "b")
}

func TestTheBaselinesChooseWorse(t *testing.T) {
	first := func(c topology.Controller, incarnation string) string {
		m := newTrial(t, "pure", "a b c", func(top *topology.Topology, p wire.Peers) { top.Controller, p[1].Cores, p[2].Cores = c, 16, 1 })
		m.graph.Deploy.Incarnation = incarnation
		m.run(time.Minute)
		return strings.Join(m.on(), " ")
	}
	seen := map[string]bool{}
	for n := range 20 {
		seen[first(topology.Random, fmt.Sprint(n))] = true
	}
	if best, worst := first(topology.Ranking, "x"), first(topology.Reverse, "x"); best != "b" || worst != "c" || len(seen) != 3 {
		t.Errorf("ranking chooses %s, reverse %s, and random %v", best, worst, seen)
	}
}

func TestAnIdleControllerSleeps(t *testing.T) {
	m := newTrial(t, "pure", "a b", nil)
	m.after(10*time.Second, 300, "a b")
	m.after(30*time.Second, 0, "a")
	m.now = m.now.Add(time.Second)
	m.decide(true)
	if !m.Wake().IsZero() {
		t.Error("it wants to be woken")
	}
}

var ids = []string{"a", "b", "c", "d", "e", "f"}

func drawModel(t *testing.T, r *rapid.T, constrain func(*topology.Topology)) *model {
	top, peers := pipeline(rapid.SampledFrom([]string{"pure", "keyed"}).Draw(r, "kind")), plantest.Peers(ids...)
	top.Controller = rapid.SampledFrom([]topology.Controller{topology.Ranking, topology.Ranking, topology.Random, topology.Reverse}).Draw(r, "controller")
	top.Operator("s").Browser = topology.BrowserAllow
	constrain(top)
	m := newModel(t, top, peers)
	m.rand = rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
	for i, p := range peers {
		p.Cores, p.Speed, p.Ips = 1+m.rand.Uint32N(8), math.Exp2(4*m.rand.Float64()-2), []string{fmt.Sprint("192.0.2.", i)}
		if p.Browser = i > 0 && m.rand.IntN(3) == 0; p.Browser {
			p.Role = wire.Role_ROLE_GUEST
		}
	}
	m.demand = math.Exp2(13 * m.rand.Float64())
	return m
}

// nearAMark reports whether s is within the noise of being cloned, retired or moved.
func (m *model) nearAMark() bool {
	stage := m.graph.Stage("s")
	c := newCycle(m.snapshot())
	all := c.judge(c.follow(m.situation()), stage)
	w, held := c.workload(m.situation(), stage, all), rank.Among(all, m.on())
	return w.Busy > 0.7 && len(held) < len(all) || slices.ContainsFunc(all, func(k *rank.Candidate) bool {
		rest, lead := slices.DeleteFunc(slices.Clone(held), func(h *rank.Candidate) bool { return h == k }), k.Rank-held[len(held)-1].Rank
		if len(rest) == len(held) {
			return lead > 0.06
		}
		return lead < 0.04 && len(rest) > 0 && w.Busy*w.Capacity(held) < 0.7*w.Capacity(rest)
	})
}

// Noise may carry a load that is near a mark over it, but never back again.
func TestASteadyLoadWithNoisyMetricsCausesNoMoves(t *testing.T) {
	var runs, stills int
	rapid.Check(t, func(r *rapid.T) {
		m := drawModel(t, r, func(*topology.Topology) {})
		for _, id := range ids {
			m.loads[id] = 0.5 * m.rand.Float64()
		}
		m.run(time.Minute)
		still := m.keepsUp() && !m.nearAMark()
		if runs++; still {
			stills++
		}
		m.noise = 0.1
		seen := []string{fmt.Sprint(m.on())}
		for range 120 {
			if len(m.run(time.Second)) > 0 && still {
				r.Fatalf("it moves: %v", m.decisions)
			}
			if on := fmt.Sprint(m.on()); on != seen[len(seen)-1] {
				if slices.Contains(seen, on) {
					r.Fatalf("it goes back to %s: %v", on, m.decisions)
				}
				seen = append(seen, on)
			}
		}
	})
	if runs >= 100 && stills < runs/3 {
		t.Errorf("only %d of %d runs were clear of the marks", stills, runs)
	}
}

func TestNoPlanBreaksAConstraint(t *testing.T) {
	entries := rapid.SliceOfNDistinct(rapid.SampledFrom(slices.Concat(ids, []string{"site=lab", "192.0.2.0/31"})), 0, 4, rapid.ID)
	rapid.Check(t, func(r *rapid.T) {
		var op *topology.Operator
		m := drawModel(t, r, func(top *topology.Topology) {
			op = top.Operator("s")
			op.Browser = rapid.SampledFrom([]topology.Browser{topology.BrowserNever, topology.BrowserAllow, topology.BrowserOnly}).Draw(r, "browser")
			op.Place = topology.Place{Allow: entries.Draw(r, "allow"), Deny: entries.Draw(r, "deny"), Requires: rapid.SliceOfN(rapid.Just("gpu"), 0, 1).Draw(r, "requires")}
		})
		listed := func(list []string, p *wire.Peer) bool {
			return slices.Contains(list, p.Id) || slices.Contains(list, "site=lab") && p.Labels["site"] == "lab" || slices.Contains(list, "192.0.2.0/31") && p.Id <= "b"
		}
		able := func(p *wire.Peer) bool {
			return p.Alive && !p.Paused && len(p.Capabilities) >= len(op.Place.Requires) && (op.Browser == topology.BrowserAllow || p.Browser == (op.Browser == topology.BrowserOnly)) &&
				!listed(op.Place.Deny, p) && (len(op.Place.Allow) == 0 || listed(op.Place.Allow, p))
		}
		charged := func(p *wire.Peer) bool { return able(p) && (p.Metrics.Battery == nil || *p.Metrics.Battery >= 20) }
		rested := func(p *wire.Peer) bool {
			return able(p) && (p.Metrics.Battery == nil || *p.Metrics.Battery >= 30) && m.memory.loads.Of(p.Id) <= 0.75
		}
		coin := func() bool { return m.rand.IntN(4) > 0 }
		for range 30 {
			p := m.peers[m.rand.IntN(len(ids))]
			p.Alive, p.Paused, p.Metrics, p.Capabilities, p.Labels = coin() || p.Id == "a", p.Browser && !coin(), nil, nil, nil
			if coin() {
				p.Capabilities, p.Labels = []string{"gpu"}, map[string]string{"site": "lab"}
			}
			if !coin() {
				p.Metrics = battery(50 * m.rand.Float64())
			}
			m.loads[p.Id], m.demand = 1.3*m.rand.Float64(), math.Exp2(13*m.rand.Float64())
			for range m.rand.IntN(20) {
				m.run(tick)
				changes, _ := m.decide(false)
				chosen := changes.Stages["s"]
				if slices.ContainsFunc(m.peers, able) == (len(chosen.Peers) == 0) || len(chosen.Peers) == 0 && chosen.Reason == "" {
					r.Fatalf("it gets %v", chosen)
				}
				spare := slices.ContainsFunc(m.peers, func(p *wire.Peer) bool { return rested(p) && !slices.Contains(chosen.Peers, p) })
				for _, p := range chosen.Peers {
					if !able(p) || !charged(p) && slices.ContainsFunc(m.peers, charged) || m.memory.loads.Of(p.Id) > 0.9 && spare {
						r.Fatalf("it is put on %v, of %v", p, m.peers)
					}
				}
			}
		}
	})
}
