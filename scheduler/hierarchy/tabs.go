package hierarchy

// A tab may have links to daemons of many clusters. Each bids for it, the best bids
// go up the tree, and the root's choice comes down in the rolls.

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (c *Coordinator) bids() (bids []*wire.Bid) {
	for _, tab := range c.peers.tabs {
		if l := c.links[tab]; l != nil && l.Via == "" {
			bids = append(bids, &wire.Bid{Tab: tab, Daemon: c.self, DistanceUs: uint32(distance(l))})
		}
	}
	return bids
}

// bids returns the best for each tab. The last winner keeps a tab from one that is about as near.
// That is judged here, since a bidder that favoured itself would learn too late that it had lost.
func (cl *cluster) bids() (bids []*wire.Bid) {
	for _, m := range cl.members {
		bids = append(bids, m.GetBids()...)
	}
	price := func(b *wire.Bid) float64 {
		if cl.winners[b.Tab] == b.Daemon {
			return float64(b.DistanceUs) / alike
		}
		return float64(b.DistanceUs)
	}
	slices.SortFunc(bids, func(a, b *wire.Bid) int {
		return cmp.Or(cmp.Compare(a.Tab, b.Tab), cmp.Compare(price(a), price(b)), cmp.Compare(a.Daemon, b.Daemon))
	})
	bids = slices.CompactFunc(bids, func(a, b *wire.Bid) bool { return a.Tab == b.Tab })
	bids, cl.winners = bids[:min(len(bids), maxTabs)], map[string]string{}
	for _, b := range bids {
		cl.winners[b.Tab] = b.Daemon
	}
	return bids
}

// homes returns the daemon that each tab belongs to.
func (c *Coordinator) homes() map[string]string {
	if c.seat != nil {
		return c.seat.roll.GetHomes()
	}
	homes := map[string]string{}
	for _, b := range c.top().bids() {
		if p := c.peers.byID[b.Tab]; p.GetBrowser() && p.Alive && c.peers.takesPart(b.Daemon) {
			homes[b.Tab] = b.Daemon
		}
	}
	return homes
}

// tabs returns those that belong to this daemon.
func (c *Coordinator) tabs() []string {
	if len(c.peers.tabs) == 0 {
		return nil
	}
	homes := c.homes()
	return slices.DeleteFunc(slices.Clone(c.peers.tabs), func(tab string) bool { return homes[tab] != c.self })
}
