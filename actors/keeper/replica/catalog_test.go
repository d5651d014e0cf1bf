package replica

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestAListingThatWasMissedGoesFromNeighbourToNeighbour(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	// Each list has the daemons that are distant to one.
	meet := func(distant map[string][]string) {
		for _, id := range ids {
			peers := plantest.Peers("a", "b", "c", "far")
			for _, p := range peers {
				p.StartedMs, p.Distant = c.starts[p.Id], p.Id == "far"
			}
			for _, other := range distant[id] {
				peers.Find(other).Distant = true
			}
			c.queue = append(c.queue, letter{id, wire.Mail{To: keeperOn(id), Body: peers}})
		}
		c.settle()
	}
	c.sent = 0
	meet(map[string][]string{"a": {"b", "c"}, "b": {"a"}, "c": {"a"}})
	if c.send("a", &wire.Listing{Name: "t", Incarnation: "1"}); c.sent > 0 {
		t.Fatalf("%d messages were sent, though no neighbours have met", c.sent)
	}
	if meet(map[string][]string{"a": {"c"}, "c": {"a"}}); c.keepers["c"].catalog.listings["t"] == nil {
		t.Error("c lacks what its neighbour has learnt from a")
	}
}

func TestAListingThatWasMissedBetweenTwoLinksIsSentOverTheSecond(t *testing.T) {
	c := newCluster(t)
	c.up(ids...)
	c.send("a", &wire.Listing{Name: "t", Incarnation: "1"})
	peers := plantest.Peers(ids...)
	for _, p := range peers {
		p.StartedMs = c.starts[p.Id]
	}
	peers.Find("b").GossipLinks++
	c.send("a", peers)
	if b, other := c.keepers["b"].catalog.listings["t"], c.keepers["c"].catalog.listings["t"]; b == nil || other != nil {
		t.Errorf("b, whose link is new, has %v, and c has %v", b, other)
	}
}
