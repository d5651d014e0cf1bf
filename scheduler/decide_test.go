package scheduler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A decision whose result is thrown away must leave no trace, even if it is made some
// seconds later, when streaks have held and descents have stopped waiting.
func TestDecideLeavesItsSnapshotAsItIs(t *testing.T) {
	history := func(beforeDeciding func(Snapshot)) (log []string) {
		var ids []string
		for site := range strings.SplitSeq("abcdefghijkl", "") {
			ids = append(ids, site, site+"1", site+"2")
		}
		m := newNetTrial(t, nil)
		m.peers = plantest.Peers(ids...)
		for _, p := range m.peers {
			p.Files = []string{"/data"}
		}
		m.beforeDeciding = func(s Snapshot) {
			beforeDeciding(s)
			changes, reasons := Decide(s)
			log = append(log, fmt.Sprint(s.Now.Unix(), reasons, changes.Relays, changes.Subscriptions))
		}
		m.demand = 10
		m.run(2 * time.Second)
		m.between("a", "", m.net.delays, 200)
		m.net.delays["a-k2"] = 2
		m.run(3 * time.Second)
		m.Exclude(m.situation(), &wire.Instance{Stage: "s", Peer: m.on()[0]}, "failed")
		m.demand = 500
		if m.run(3 * time.Second); len(m.on()) < 2 || !strings.Contains(fmt.Sprint(m.decisions), "moves from") {
			t.Fatalf("the trial should move and clone, but its decisions are %v", m.decisions)
		}
		return log
	}
	want := history(func(Snapshot) {})
	got := history(func(s Snapshot) {
		Explain(s)
		Utility(s)
		s.Now = s.Now.Add(5 * time.Second)
		Decide(s)
	})
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("decision %d is\n%s\nbut without the discarded ones it is\n%s", i, got[i], want[i])
		}
	}
}
