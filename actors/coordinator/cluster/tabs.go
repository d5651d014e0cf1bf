package cluster

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// bids returns the daemon's claims to the tabs that it has a direct link to. A tab may have links to
// daemons of many clusters. Each bids for it, the best bids go up the tree, and the root's choice comes
// down in the member lists.
func (d *daemon) bids() (bids []*wire.Bid) {
	for _, tab := range d.peers.tabs {
		if l := d.links[tab]; l != nil && l.Via == "" {
			bids = append(bids, &wire.Bid{Tab: tab, Daemon: d.self, DistanceUs: uint32(hierarchy.Distance(l))})
		}
	}
	return bids
}

// bids returns the best for each tab. The last winner keeps a tab from one that is about as near.
// That is judged here, since a bidder that favoured itself would learn too late that it had lost.
func (cl *ledCluster) bids() (bids []*wire.Bid) {
	for _, m := range cl.members {
		bids = append(bids, m.GetBids()...)
	}
	price := func(b *wire.Bid) float64 {
		if cl.winners[b.Tab] == b.Daemon {
			return float64(b.DistanceUs) / hierarchy.Alike
		}
		return float64(b.DistanceUs)
	}
	slices.SortFunc(bids, func(a, b *wire.Bid) int {
		return cmp.Or(cmp.Compare(a.Tab, b.Tab), cmp.Compare(price(a), price(b)), cmp.Compare(a.Daemon, b.Daemon))
	})
	bids = slices.CompactFunc(bids, func(a, b *wire.Bid) bool { return a.Tab == b.Tab })
	bids, cl.winners = bids[:min(len(bids), hierarchy.MaxTabs)], map[string]string{}
	for _, b := range bids {
		cl.winners[b.Tab] = b.Daemon
	}
	return bids
}

// homes returns the daemon that each tab belongs to.
func (d *daemon) homes() map[string]string {
	if d.parent != nil {
		return d.parent.list.GetHomes()
	}
	homes := map[string]string{}
	for _, b := range d.top().bids() {
		if p := d.peers.byID[b.Tab]; p.GetBrowser() && p.Alive && d.peers.takesPart(b.Daemon) {
			homes[b.Tab] = b.Daemon
		}
	}
	return homes
}

// tabs returns those that belong to this daemon.
func (d *daemon) tabs() []string {
	if len(d.peers.tabs) == 0 {
		return nil
	}
	homes := d.homes()
	return slices.DeleteFunc(slices.Clone(d.peers.tabs), func(tab string) bool { return homes[tab] != d.self })
}
