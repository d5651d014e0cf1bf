package scheduler

import (
	"cmp"
	"fmt"
	"maps"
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
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// A fakeNetwork answers a model's subscriptions. Peers whose ids share a first letter are a
// cluster, 1 ms apart, which the one with the shortest id coordinates. Clusters are 30 ms apart.
type fakeNetwork struct {
	delays        map[string]float64 // ms, by pair
	bandwidths    map[string]float64 // bytes a second, by pair
	cut           map[string]bool    // by pair
	reservations  []*wire.Reservation
	subscriptions map[string]*wire.LinkSubscription
	mute          string
}

func pair(a, b string) string { return min(a, b) + "-" + max(a, b) }

func (m *model) metricsOf(id string, peers []string) *wire.Metrics {
	metrics := &wire.Metrics{Load: m.peers.Find(id).Metrics.GetLoad(), Reservations: m.net.reservations}
	for _, other := range peers {
		ms, key := 30.0, pair(id, other)
		if id[0] == other[0] {
			ms = 1
		}
		if m.net.cut[key] {
			metrics.Links = append(metrics.Links, hierarchy.Unreachable(other))
		} else if other != id && m.peers.Find(other).GetAlive() {
			ms = cmp.Or(m.net.delays[key], ms) * (1 + m.gust(key))
			metrics.Links = append(metrics.Links, &wire.Link{Peer: other, DelayUs: uint32(1000 * ms), Bandwidth: m.net.bandwidths[key] * (1 + m.gust(key))})
		}
	}
	return metrics
}

// answer sends the subscriptions that are due, and answers all that stand. It reports whether any were due.
func (m *model) answer(due map[string]*wire.LinkSubscription) bool {
	if m.net == nil {
		return false
	}
	for id, sub := range due {
		m.net.subscriptions[id] = sub
	}
	for _, id := range slices.Sorted(maps.Keys(m.net.subscriptions)) { // in order, since the noise is drawn from one seed
		sub := m.net.subscriptions[id]
		s := &wire.LinkReport{Metrics: m.metricsOf(id, sub.Peers), Chain: []string{id[:1], "a"}}
		for _, level := range sub.Levels {
			var members []string
			for _, p := range m.peers {
				if p.Alive && (level == 1 && p.Id[:1] == id || level == 2 && len(p.Id) == 1) {
					members = append(members, p.Id)
				}
			}
			c := &wire.Cluster{Level: level, Coordinator: id}
			for _, member := range members {
				entry := &wire.Member{Peer: member, Metrics: m.metricsOf(member, members), Summary: &wire.Summary{Peers: 3, Spare: 2}}
				if level == 2 {
					entry.Members = []string{member, member + "1", member + "2"}
				}
				c.Members = append(c.Members, entry)
			}
			s.Clusters = append(s.Clusters, c)
		}
		if id != m.net.mute && m.peers.Find(id).Alive {
			m.TakeLinkReport(m.now, id, s)
		}
	}
	return len(due) > 0
}

// newNetTrial has its source on a, and its sink on b, three clusters, and records of 1 kB.
func newNetTrial(t *testing.T, adjust func(*topology.Topology, wire.Peers)) trial {
	m := newTrial(t, "pure", "a a1 a2 b b1 b2 c c1 c2", func(top *topology.Topology, peers wire.Peers) {
		top.Operator("in").Source.Rate, top.Operator("out").Place.Allow = 100, []string{"b"}
		top.Operator("s").Place.Deny = []string{"a", "b"}
		for _, p := range peers {
			p.Files = []string{"/data"}
		}
		if adjust != nil {
			adjust(top, peers)
		}
	})
	m.net, m.size, m.ratio = &fakeNetwork{delays: map[string]float64{}, bandwidths: map[string]float64{}, subscriptions: map[string]*wire.LinkSubscription{}}, 1000, 1
	return m
}

func (t trial) between(from, to string, set map[string]float64, x float64) {
	for _, a := range t.peers {
		for _, b := range t.peers {
			if strings.HasPrefix(a.Id, from) && strings.HasPrefix(b.Id, to) {
				set[pair(a.Id, b.Id)] = x
			}
		}
	}
}

func TestTheFirstMappingPassesOverABetterPeerThatIsFar(t *testing.T) {
	m := newNetTrial(t, func(_ *topology.Topology, p wire.Peers) { p.Find("c1").Cores, p.Find("b2").Cores = 64, 8 })
	m.after(time.Second, 100, "b2")
	if !slices.ContainsFunc(m.decisions, func(d *wire.Decision) bool { return strings.Contains(d.Cause, "delay 31 ms") }) {
		t.Errorf("the decisions are %v", m.decisions)
	}
	if moves := m.run(time.Minute); len(moves) > 0 {
		t.Errorf("then %v", moves)
	}
	if reason := Explain(m.snapshot()).Operators[1].Peers[0]; !strings.Contains(reason.Reason, "network") || reason.GetUtility() >= Utility(m.snapshot()).Now {
		t.Errorf("of c1 it says %v", reason)
	}
}

func TestADescentFindsAPeerThatNoRankPointsTo(t *testing.T) {
	m := newNetTrial(t, func(top *topology.Topology, p wire.Peers) {
		top.Operator("s").Place.Deny, p.Find("c2").Cores = []string{"a", "b", "c"}, 1
	})
	m.between("a", "b", m.net.delays, 200)
	m.net.delays["a-c2"], m.net.delays["b-c2"] = 10, 10
	m.after(time.Second, 10, "c2")
}

func TestOnOneLANRankDecides(t *testing.T) {
	m := newNetTrial(t, func(_ *topology.Topology, p wire.Peers) { p.Find("c1").Cores = 64 })
	m.between("", "", m.net.delays, 4)
	m.after(time.Minute, 100, "c1")
}

func TestADaemonThatDoesNotAnswerDelaysTheFirstMappingOnce(t *testing.T) {
	m := newNetTrial(t, nil)
	m.net.mute = "b"
	m.after(network.Patience/2, 10, "")
	m.after(2*network.Patience, 10, "a1")
}

func TestAFilterSettlesBeforeAThinLink(t *testing.T) {
	m := newNetTrial(t, func(_ *topology.Topology, p wire.Peers) { p.Find("b1").Cores = 8 })
	m.between("a", "b", m.net.bandwidths, 50e3)
	m.between("a", "c", m.net.bandwidths, 50e3)
	m.ratio = 0.01
	m.after(time.Second, 100, "b1")
	m.after(5*time.Second, 100, "a1")
	m.decided("move", "utility is")
	if moves := m.run(time.Minute); len(moves) > 0 || Utility(m.snapshot()).Bandwidth != 1 {
		t.Errorf("then %v, and %v", moves, Utility(m.snapshot()))
	}
}

func TestTheTriggers(t *testing.T) {
	for _, c := range []struct {
		name   string
		policy func(*topology.Topology)
		slower float64 // ms, of all links to a1
		want   string  // in the cause; empty if it should stay
	}{
		{"a small loss", func(*topology.Topology) {}, 1.5, ""},
		{"a large one", func(*topology.Topology) {}, 20, "budget"},
		{"manual", func(top *topology.Topology) { top.Controller = topology.Manual }, 200, ""},
		{"a high threshold", func(top *topology.Topology) { top.Reconfigure = &topology.Reconfigure{Threshold: new(0.9)} }, 20, ""},
		{"a low one", func(top *topology.Topology) { top.Reconfigure = &topology.Reconfigure{Threshold: new(0.0)} }, 1.5, "budget"},
		{"within a bound", func(top *topology.Topology) {
			top.Reconfigure = &topology.Reconfigure{MaxDelay: 200 * time.Millisecond}
		}, 70, ""},
		{"beyond it", func(top *topology.Topology) {
			top.Reconfigure = &topology.Reconfigure{MaxDelay: 200 * time.Millisecond}
		}, 90, "ms"},
		{"a formula that ignores delay", func(top *topology.Topology) { top.Utility = "priority * bandwidth" }, 200, ""},
		{"one that is negative", func(top *topology.Topology) { top.Utility = "-delay" }, 20, "budget"},
	} {
		m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) { c.policy(top) })
		m.after(10*time.Second, 10, "a1")
		m.between("a1", "", m.net.delays, 30+c.slower)
		m.between("a1", "a", m.net.delays, 1+c.slower)
		switch moves := m.run(2 * time.Second); {
		case c.want == "" && len(moves)+len(m.run(time.Minute)) > 0:
			t.Errorf("%s: %v", c.name, m.decisions)
		case c.want != "" && (len(moves) != 1 || !strings.Contains(moves[0].Cause, c.want) || moves[0].Action != "moves from a1 to a2"):
			t.Errorf("%s: %v, with %v", c.name, moves, Utility(m.snapshot()))
		}
	}
}

func TestTroubleThatNoClusterCanMendGoesToTheTop(t *testing.T) {
	m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) { top.Reconfigure = &topology.Reconfigure{MinBandwidth: 1e6} })
	m.after(10*time.Second, 10, "a1")
	m.between("a", "b", m.net.bandwidths, 1e5)
	m.between("a", "c", m.net.bandwidths, 1e7)
	m.between("b", "c", m.net.bandwidths, 1e7)
	m.after(3*time.Second, 10, "c")
	m.decided("move", "a link offers 0.8 Mbps, under the bound of 8 Mbps")
}

func TestARelayComesAndGoes(t *testing.T) {
	m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) {
		top.Operator("s").Place = topology.Place{Allow: []string{"a"}}
	})
	via := func(want int) string {
		t.Helper()
		if m.run(10 * time.Second); len(m.relays()) != want {
			t.Fatalf("the relays are %v, after %v", m.relays(), m.decisions)
		}
		return cmp.Or(append(m.relays(), &wire.Relay{})...).Via
	}
	m.demand = 10
	via(0)
	m.net.delays["a-b"] = 200
	first := via(1)
	m.peers.Find(first).Alive = false
	if second := via(1); second == first {
		t.Fatalf("%s is dead", first)
	}
	delete(m.net.delays, "a-b")
	via(0)
}

func TestACutIsGoneRoundWhateverTheTriggersAndHoweverIdle(t *testing.T) {
	for name, policy := range map[string]func(*topology.Topology){
		"the default":          func(*topology.Topology) {},
		"a constant utility":   func(top *topology.Topology) { top.Utility = "priority" },
		"only a minimum width": func(top *topology.Topology) { top.Reconfigure = &topology.Reconfigure{MinBandwidth: 1} },
		"a bulk job":           func(top *topology.Topology) { top.Operator("in").Source.Rate = 0 },
	} {
		m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) {
			top.Operator("s").Place = topology.Place{Allow: []string{"a"}}
			policy(top)
		})
		m.after(10*time.Second, 10, "a")
		m.after(dormantIn+time.Second, 0, "a")
		m.net.cut = map[string]bool{"a-b": true}
		if m.run(3 * time.Second); len(m.relays()) != 1 {
			t.Fatalf("with %s the relays are %v: %v", name, m.relays(), Utility(m.snapshot()))
		}
		m.decided("relay", "cannot reach each other")
	}
}

// The daemons are those of the airport study: a site has 2 ms between its own, and 10 to others.
// A daemon reads its load once a second, which leaves 3 of the 4 s for the decision and the move.
func TestALoadedDaemonIsLeftInFourSecondsAndASteadyOneNever(t *testing.T) {
	for seed := range uint64(6) {
		m := newNetTrial(t, nil)
		m.rand, m.noise = rand.New(rand.NewPCG(seed, 0)), 0.03
		m.between("", "", m.net.delays, 10)
		for _, site := range []string{"a", "b", "c"} {
			m.between(site, site, m.net.delays, 2)
		}
		for _, p := range m.peers {
			m.loads[p.Id] = 0.7 * float64(seed%2)
		}
		m.demand = 10
		if m.run(10 * time.Second); len(m.run(30*time.Second)) > 0 {
			t.Fatalf("seed %d: under a steady load: %v", seed, m.decisions)
		}
		loaded := m.on()[0]
		m.loads[loaded] = 0.9
		for _, d := range []time.Duration{3 * time.Second, 10 * time.Second} {
			if m.run(d); m.on()[0] == loaded {
				t.Errorf("seed %d: it is on %v after %v", seed, m.on(), m.decisions)
			}
		}
	}
}

func TestARelayEndsWhereItCouldNotBeLookedAfter(t *testing.T) {
	for name, change := range map[string]func(trial){
		"a manual update": func(m trial) { m.graph.Topology.Controller = topology.Manual },
	} {
		m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) {
			top.Operator("s").Place = topology.Place{Allow: []string{"a"}}
		})
		m.net.delays["a-b"] = 200
		if m.after(10*time.Second, 10, "a"); len(m.relays()) != 1 {
			t.Fatalf("at first the relays are %v", m.relays())
		}
		change(m)
		if decisions := m.run(10 * time.Second); len(decisions) != 1 || len(m.relays()) > 0 {
			t.Errorf("with %s the relays are %v, after %v", name, m.relays(), decisions)
		}
	}
}

func TestADescentThatEventsHaveOvertakenMovesNothing(t *testing.T) {
	for name, event := range map[string]func(trial){
		"a death": func(m trial) { m.peers.Find("b1").Alive = false },
		"migrate": func(m trial) { m.plan.Choices = map[string]*wire.Choice{"s": {Peer: "a1", Peers: 1}} },
	} {
		m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) { top.Operator("s").Place.Allow = []string{"a1", "b1"} })
		m.after(10*time.Second, 10, "a1")
		m.between("a1", "", m.net.delays, 80)
		m.after(2*tick, 10, "a1")
		c := newCycle(m.snapshot())
		c.descent = c.modelNow(c.follow(m.situation())).Descend(0)
		c.descent.Advance()
		if moves := c.descent.Moves(c.descent.Assess().Target); !c.triggered.running() || len(moves) != 1 || moves[0].IDs[0] != "b1" {
			t.Fatalf("the moves are %v", moves)
		}
		m.Remember(c.Memory)
		event(m)
		m.now = m.now.Add(network.Patience)
		if _, decisions := m.decide(true); len(decisions) > 0 {
			t.Errorf("after %s: %v", name, decisions)
		}
	}
}

func TestOnlyAnEqualOrHigherPriorityDisplaces(t *testing.T) {
	for priority, want := range map[float64]string{1: "a1", 2: "a2", 3: "a2"} {
		m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) { top.Priority = &topology.Priority{Default: 2} })
		m.after(10*time.Second, 100, "a1")
		m.net.reservations = []*wire.Reservation{{Peer: "a1", Priority: priority, Cores: 1.5}}
		m.after(3*time.Second, 100, want)
		m.after(time.Minute, 100, want)
		if r := m.net.subscriptions[want].Reservations[0]; r.Priority != 2 || r.Cores < 0.9 || r.Cores > 1.1 || r.Bandwidth["b"] < 80e3 || r.Operators[0].Ratio < 0.9 {
			t.Errorf("it reserves %v", r)
		}
	}
}

func TestWhereAPriorityComesFrom(t *testing.T) {
	m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) {
		top.Priority = &topology.Priority{Default: 2, Zone: "Asia/Tokyo", From: "s", Schedule: []topology.Period{{From: 22 * 60, To: 6 * 60, Value: 10}}}
	})
	is := func(want string) {
		t.Helper()
		m.run(time.Second)
		if u := Utility(m.snapshot()); !strings.HasPrefix(fmt.Sprint(u.Priority, " ", u.PriorityCause), want) {
			t.Errorf("it is %v, by %s; want %s", u.Priority, u.PriorityCause, want)
		}
	}
	m.now = time.Date(2030, 1, 1, 12, 59, 58, 0, time.UTC)
	is("2 its description")
	is("10 its schedule, from 22:00 to 06:00")
	m.now = m.now.Add(8 * time.Hour)
	m.plan.Priority = new(3.0)
	is("3 the latest number from s")
	m.Emitted(-1)
	is("0.001 the latest")
	m.Watched(m.now, 7)
	m.Watched(m.now, 5)
	is("7 a viewer")
	m.run(viewerLease)
	is("0.001")
}

func TestAnIdleTopologyEndsItsSubscriptions(t *testing.T) {
	m := newNetTrial(t, nil)
	m.after(10*time.Second, 10, "a1")
	m.after(time.Minute, 0, "a1")
	if m.decide(true); !m.memory.subscriptions.Wake().IsZero() || Utility(m.snapshot()).DelayMs < 31 {
		t.Errorf("it subscriptions %v, and knows %v", m.memory.subscriptions, Utility(m.snapshot()))
	}
}

func TestANoisyNetworkCausesNoMovesBackAndForth(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		m := newNetTrial(t, nil)
		m.rand = rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
		for _, p := range m.peers {
			p.Cores = 1 + m.rand.Uint32N(8)
			for _, q := range m.peers {
				m.net.delays[pair(p.Id, q.Id)] = 0.1 + 40*m.rand.Float64()*m.rand.Float64()
			}
		}
		m.demand, m.noise = 20, 0.03
		m.run(15 * time.Second)
		seen := []string{fmt.Sprint(m.on(), m.relays())}
		for range 30 {
			m.run(time.Second)
			if on := fmt.Sprint(m.on(), m.relays()); on != seen[len(seen)-1] {
				if slices.Contains(seen, on) {
					r.Fatalf("it goes back to %s: %v", on, m.decisions)
				}
				seen = append(seen, on)
			}
		}
	})
}

func TestAHugeMeshIsWeighedInPartAndItsOneCameraFound(t *testing.T) {
	top, peers := plantest.Topology("in:file s:pure<in out:sink<s"), plantest.Peers("a")
	for n := range 4 * wholeMesh {
		peers = append(peers, plantest.Peers(fmt.Sprint("p", n))...)
	}
	top.Operator("s").Place.Requires, peers[1500].Capabilities = []string{"camera"}, []string{"camera"}
	s := new(Controller).Snapshot(Situation{Graph: plantest.Place(t, top, "").Graph, Peers: peers})
	changes, _ := Decide(s)
	s.Memory = changes.Memory
	if judged := len(newCycle(s).narrow(s.Situation)); names(changes.Stages["s"]) != peers[1500].Name || judged > 2*sample {
		t.Errorf("it chooses %v among %d", changes.Stages["s"], judged)
	}
}

func TestAHugeMeshIsMappedFromItsRoot(t *testing.T) {
	m := newNetTrial(t, func(top *topology.Topology, _ wire.Peers) { top.Operator("s").Place.Allow = []string{"a1"} })
	for n := range wholeMesh {
		m.peers = append(m.peers, plantest.Peers(fmt.Sprint("p", n))...)
	}
	m.decide(false)
	m.TakeLinkReport(m.now, "a", &wire.LinkReport{Chain: []string{"a", "c"}})
	s := m.snapshot()
	if newCycle(s).narrow(s.Situation).Find("c") == nil {
		t.Error("the root is not among the peers, so it would never be asked")
	}
}

func TestALinkReportThatIsNotSoundIsIgnored(t *testing.T) {
	m := newNetTrial(t, nil)
	m.after(10*time.Second, 100, "a1")
	kept := m.reports["a"]
	for _, x := range []float64{math.NaN(), math.Inf(1), -1} {
		for _, s := range []*wire.LinkReport{
			{Metrics: &wire.Metrics{Load: x}},
			{Metrics: &wire.Metrics{Links: []*wire.Link{{Peer: "a1", Bandwidth: x}}}},
			{Metrics: &wire.Metrics{Reservations: []*wire.Reservation{{Peer: "a", Cores: x}}}},
			{Clusters: []*wire.Cluster{{Level: 1, Members: []*wire.Member{{Peer: "a1", Metrics: &wire.Metrics{Load: x}}}}}},
			{Clusters: []*wire.Cluster{{Level: 2, Members: []*wire.Member{{Peer: "b", Summary: &wire.Summary{Spare: x}}}}}},
		} {
			if m.TakeLinkReport(m.now, "a", s); m.reports["a"] != kept {
				t.Fatalf("it keeps %v", s)
			}
		}
	}
}

func TestExplainAsksNobodyAnything(t *testing.T) {
	m := newNetTrial(t, nil)
	m.after(10*time.Second, 100, "a1")
	m.peers = append(m.peers, plantest.Peers("d")...)
	m.peers.Find("d").Cores = 64
	Explain(m.snapshot())
	due := m.memory.subscriptions.Due(m.now.Add(wire.LinkLease/3), "t", m.snapshot().Measured.view, nil)
	if len(due) == 0 {
		t.Fatal("no subscription is renewed")
	}
	for daemon, sub := range due {
		if slices.Contains(sub.Peers, "d") {
			t.Errorf("it wants the links from %s to d", daemon)
		}
	}
}

func TestAWayOutIsFoundInAClusterWhoseCoordinatorIsFar(t *testing.T) {
	var ids []string
	for _, site := range strings.Split("abcdefghijkl", "") {
		ids = append(ids, site, site+"1", site+"2")
	}
	m := newNetTrial(t, nil)
	m.peers = plantest.Peers(ids...)
	for _, p := range m.peers {
		p.Files = []string{"/data"}
	}
	m.between("a", "", m.net.delays, 200)
	m.between("a", "k", m.net.delays, 300)
	m.net.delays["a-k2"], m.demand = 2, 10
	if m.run(5 * time.Second); Utility(m.snapshot()).DelayMs > 60 {
		t.Errorf("it runs on %v with the relays %v: %v", m.on(), m.relays(), Utility(m.snapshot()))
	}
}
