package cluster

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

var sites = []string{"a1 a2 a3 a4", "b1 b2 b3", "c1 c2 c3", "d1 d2 d3"}

// airports starts the daemons of the sites in any order, at any pace.
func airports(seed uint64) *world {
	w, ids := newWorld(seed, 4), strings.Fields(strings.Join(sites, " "))
	w.noise = 0.15
	for _, i := range w.rand.Perm(len(ids)) {
		w.start(ids[i])
		w.run(time.Duration(seed%4*seed%23) * tick)
	}
	return w
}

func TestSitesBecomeClusters(t *testing.T) {
	for seed := range uint64(100) {
		w := airports(seed)
		if w.run(40 * time.Second); w.fault() != nil || !slices.Equal(w.clusters(1), sites) || len(w.clusters(2)) != 1 {
			t.Errorf("seed %d: %v: %q under %q", seed, w.fault(), w.clusters(1), w.clusters(2))
		}
	}
}

func TestASteadyMeshIsStillAndNearlySilent(t *testing.T) {
	w := airports(1)
	w.run(5 * time.Minute)
	shape := w.shape()
	w.sent = 0
	for range 600 {
		if w.run(time.Second); w.shape() != shape {
			t.Fatalf("it went from\n%sto\n%s", shape, w.shape())
		}
	}
	if rate := float64(w.sent) / 600 / 13; rate > 0.15 {
		t.Errorf("each daemon sends %.2f messages a second", rate)
	}
}

func TestOneTreeAfterChurnLossAndPartitions(t *testing.T) {
	for seed := range uint64(30) {
		w := newWorld(seed, []int{3, 4, 6, 16}[seed%4])
		at := map[string]complex128{}
		w.delay = func(a, b string) float64 { return math.Hypot(real(at[a]-at[b]), imag(at[a]-at[b])) }
		start := func() {
			id := fmt.Sprint("p", w.rand.IntN(2+int(seed)*2)) // which may be a restart
			at[id] = complex(float64(w.rand.IntN(3))*50+w.rand.Float64()*10, w.rand.Float64()*20)
			w.start(id)
		}
		w.loss, w.noise = 0.1, 0.1
		for range 80 {
			switch ids := w.ids(); w.rand.IntN(10) {
			case 0, 1:
				if len(ids) > 1 {
					w.kill(ids[w.rand.IntN(len(ids))])
				}
			case 2:
				for _, id := range ids {
					w.side[id] = w.rand.IntN(3) == 0
				}
				w.announce()
			default:
				start()
			}
			w.run(time.Duration(w.rand.IntN(20)) * tick)
		}
		clear(w.side)
		w.loss = 0
		w.announce()
		if err := w.settle(2 * time.Minute); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestTheRootsDeathLeavesTheSites(t *testing.T) {
	for seed := range uint64(20) {
		w := airports(seed)
		w.run(time.Minute)
		root := w.daemons["a1"].Chain()[1]
		w.kill(root)
		var want []string
		for _, site := range sites {
			want = append(want, strings.Join(strings.Fields(strings.Replace(site, root, "", 1)), " "))
		}
		if w.run(15 * time.Second); w.fault() != nil || !slices.Equal(w.clusters(1), want) {
			t.Errorf("seed %d: %v: %q", seed, w.fault(), w.clusters(1))
		}
	}
}

func TestATabBelongsToItsNearestDaemon(t *testing.T) {
	w := airports(2)
	w.peers["c-tab"] = &wire.Peer{Id: "c-tab", Browser: true, Alive: true, Role: wire.Role_ROLE_GUEST, Cores: 8, Speed: 1, Capabilities: []string{"camera"}}
	w.announce()
	if err := w.settle(time.Minute); err != nil {
		t.Fatal(err)
	}
	root := w.daemons[w.daemons["a1"].Chain()[1]]
	for id, m := range root.top().members {
		if has := slices.Equal(m.Summary.Traits, []string{wire.TraitBrowser, "camera"}) && m.Summary.Spare == 8; has != (id[0] == 'c') {
			t.Errorf("the cluster of %s has %v", id, m.Summary)
		}
	}
}

func TestAReportWaitsForADialAndThenSaysThatItFailed(t *testing.T) {
	w := newWorld(1, 4)
	w.start("a")
	w.start("b")
	step := func(after time.Duration, msg any) (links []*wire.Link, sent bool) {
		w.now = w.now.Add(after)
		for _, r := range plantest.Bodies[*wire.LinkReport](w.daemons["a"].Step(w.now, wire.Address{Peer: "a", Actor: "x"}, msg)) {
			links, sent = r.Metrics.Links, true
		}
		return links, sent
	}
	if _, sent := step(0, &wire.LinkSubscription{Peers: []string{"b"}}); sent {
		t.Fatal("it does not wait")
	}
	if links, sent := step(retry, wire.Tick{}); !sent || len(links) > 0 {
		t.Fatalf("after a moment it has %v", links)
	}
	if links, _ := step(patience-retry, wire.Tick{}); len(links) != 1 || links[0].DelayUs != hierarchy.Farthest {
		t.Fatalf("in the end it has %v", links)
	}
	if links, _ := step(0, &wire.Metrics{Links: []*wire.Link{{Peer: "b", DelayUs: 7}}}); len(links) != 1 || links[0].DelayUs != 7 {
		t.Errorf("once linked it has %v", links)
	}
}

func TestLinkSubscriptions(t *testing.T) {
	w := newWorld(1, 4)
	w.peers["guest"] = &wire.Peer{Id: "guest", Alive: true, Role: wire.Role_ROLE_GUEST}
	w.start("a")
	w.start("b")
	c := w.daemons["a"]
	step := func(after time.Duration, peer, actor string, msg any) []*wire.LinkReport {
		w.now = w.now.Add(after)
		return plantest.Bodies[*wire.LinkReport](c.Step(w.now, wire.Address{Peer: peer, Actor: actor}, msg))
	}
	delay := func(ms uint32) *wire.Metrics {
		return &wire.Metrics{Links: []*wire.Link{{Peer: "b", DelayUs: 1000 * ms}, {Peer: "other"}}}
	}
	subscription := func(topology string, cores float64) *wire.LinkSubscription {
		return &wire.LinkSubscription{Topology: topology, Peers: []string{"b"}, Levels: []uint32{1, 2}, Reservations: []*wire.Reservation{{Peer: "a", Topology: topology, Cores: cores}}}
	}
	step(0, "a", "", delay(10))
	if got := step(0, "b", "x", subscription("x", 1)); len(got) != 1 || len(got[0].Metrics.Links) != 1 || len(got[0].Clusters) != 1 || len(got[0].Metrics.Reservations) != 0 {
		t.Fatalf("the answer is %v", got)
	}
	for _, s := range []struct {
		what  string
		after time.Duration
		from  string
		msg   any
		want  int
	}{
		{"noise", 0, "a", delay(11), 0},
		{"a material change", 0, "a", delay(15), 0},
		{"the pause after it", time.Second, "a", wire.Tick{}, 1},
		{"a big change", 0, "a", delay(40), 1},
		{"another's metrics", 0, "b", delay(400), 0},
		{"a guest's subscription", 0, "guest", subscription("y", 1), 0},
		{"a subscription with NaN", 0, "b", subscription("y", math.NaN()), 0},
		{"another topology's subscription", 0, "b", subscription("y", 1), 2},
		{"a change after the leases", wire.LinkLease, "a", delay(400), 0},
	} {
		if got := step(s.after, s.from, "y", s.msg); len(got) != s.want {
			t.Errorf("%s gave %d link reports, want %d", s.what, len(got), s.want)
		}
	}
	if held := c.Reservations(); len(held) > 0 {
		t.Errorf("%v outlives its lease", held)
	}
}
