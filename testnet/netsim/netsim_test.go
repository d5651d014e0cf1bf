package netsim

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestTheHierarchyNearsTheOptimumAndRepeatsItself(t *testing.T) {
	var last Comparison
	var ours, central, atSink float64
	for seed := range uint64(3) { // of which one may be within the 20 ms where rank decides
		var err error
		if last, err = Compare(Config{Peers: 64, ClusterSize: 8, Seed: seed + 1}, 2); err != nil || !last.Optimum || last.Levels < 2 {
			t.Fatalf("got %+v, %v", last, err)
		}
		ours, central, atSink = ours+last.Utility, central+last.CentralUtility, atSink+last.SinkUtility
	}
	if ours < 0.85*central || ours <= atSink {
		t.Errorf("the utilities sum to %.2f, the central planner's to %.2f, and those at the sink to %.2f", ours, central, atSink)
	}
	again, _ := Compare(last.Config, 2)
	if again.PlanMs = last.PlanMs; again != last {
		t.Errorf("one seed gave %+v, and then %+v", last, again)
	}
}

func TestASearchHoldsFewLinks(t *testing.T) {
	r, err := Compare(Config{Peers: 128, ClusterSize: 8, Seed: 1}, 2)
	if err != nil || r.ScoutLinks == 0 || r.ScoutLinks > 48 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAWayIsTheSumOfItsCables(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	n := newNetwork(200, r)
	for i := range 2000 {
		if i%500 == 0 {
			n.toggle(0.5)
		}
		a, b := r.IntN(n.nodes), r.IntN(n.nodes)
		if got, want := n.way(a, b), n.sum(a, b); math.Abs(got.Delay-want.Delay) > 1e-12 || got.Bandwidth != want.Bandwidth {
			t.Fatalf("from %d to %d it is %v, want %v", a, b, got, want)
		}
	}
}

func TestAStreamGoesRoundACutAndThenRoundADeadRelay(t *testing.T) {
	const source, host, sink = 4, 5, 6
	w := newWorld(Config{Peers: 8, ClusterSize: 4, Seed: 1})
	tenant, err := w.deploy(graph{
		{name: "source", node: source, out: 10, size: 100},
		{name: "filter", node: -1, hosts: []int{host}, inputs: []int{0}, in: 10, out: 10, size: 100, cost: 1e-4},
		{name: "sink", node: sink, inputs: []int{1}, in: 10},
	}, 1, time.Second, func(*topology.Topology) {})
	if err != nil {
		t.Fatal(err)
	}
	relayAfter := func(d time.Duration) int {
		w.measure(source, w.daemons[source].near)
		w.measure(host, w.daemons[host].near)
		w.run(d)
		if via, relayed := w.node[tenant.plan.Via(w.peers[source].Id, w.peers[host].Id)]; relayed {
			return via
		}
		return -1
	}
	if via := relayAfter(10 * time.Second); via >= 0 {
		t.Fatalf("at first %d relays", via)
	}
	// The sink, which has the supervisor, would be the best relay, but cannot be killed here.
	w.cut = map[[2]int]bool{{source, host}: true}
	tenant.compiled.Topology.Operator("filter").Place.Deny = []string{w.peers[sink].Name}
	first := relayAfter(6 * time.Second)
	if first < 0 {
		t.Fatal("the stream waits")
	}
	w.peers[first].Alive = false
	if second := relayAfter(6 * time.Second); second < 0 || second == first {
		t.Fatalf("%d is dead, and the relay is %d", first, second)
	}
	w.cut = nil
	if via := relayAfter(10 * time.Second); via >= 0 {
		t.Errorf("the link is back, and %d still relays", via)
	}
}

func TestEveryExperimentOverTimeGivesData(t *testing.T) {
	for _, e := range Experiments[1:] {
		r, err := e.Run(Config{Peers: 8, ClusterSize: 4, Seed: 1}, 1, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := json.Marshal(r); err != nil || len(r.Table) < 2 || len(r.Traces[0].Samples) != 12 || len(r.SVG()) == 0 {
			t.Errorf("%s: %v: %v", e.Name, err, r.Table)
		}
	}
}
