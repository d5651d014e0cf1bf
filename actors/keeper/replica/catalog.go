package replica

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// askAgain is how long an unanswered request waits before it is repeated.
const askAgain = 500 * time.Millisecond

// The catalog has the newest listing of every name in the mesh. Leaders publish
// changes, and two neighbours swap catalogs whenever they meet, and again once
// a new link between them carries gossip. It is stored, so that a name is never
// founded again only because its keepers are away.
type catalog struct {
	listings map[string]*wire.Listing
	unsynced map[string]bool // neighbours whose catalog we have not had; true once asked
	asked    time.Time
}

func (c *catalog) peerChanged(p *wire.Peer) {
	delete(c.unsynced, p.Id)
	if p.Daemon() && !p.Distant {
		c.unsynced[p.Id] = false
	}
}

// live returns the listing of an incarnation, or nil if that is unknown, replaced or over.
func (c *catalog) live(incarnation string) *wire.Listing {
	for _, l := range c.listings {
		if l.Incarnation == incarnation && !l.State.Over() {
			return l
		}
	}
	return nil
}

func (k *Keeper) syncCatalog() {
	again := k.now.Sub(k.catalog.asked) >= askAgain
	for _, peer := range slices.Sorted(maps.Keys(k.catalog.unsynced)) {
		if again || !k.catalog.unsynced[peer] {
			k.catalog.unsynced[peer], k.catalog.asked = true, k.now
			k.send(keeperOn(peer), &wire.Catalog{Ask: true})
		}
	}
}

func (k *Keeper) mergeCatalog(peer string, c *wire.Catalog) {
	if c.Ask {
		k.sendCatalog(peer)
		return
	}
	delete(k.catalog.unsynced, peer)
	news := false
	for _, l := range c.Listings {
		news = k.list(l) || news
	}
	// In a large mesh, most daemons have not met the sender. Its news reaches them from neighbour to neighbour.
	if news && slices.ContainsFunc(k.peers, (*wire.Peer).GetDistant) {
		for _, p := range k.peers {
			if p.Daemon() && !p.Distant && p.Id != peer && p.Id != k.self {
				k.sendCatalog(p.Id)
			}
		}
	}
}

func (k *Keeper) sendCatalog(peer string) {
	all := &wire.Catalog{}
	for _, name := range slices.Sorted(maps.Keys(k.catalog.listings)) {
		all.Listings = append(all.Listings, k.catalog.listings[name])
	}
	k.send(keeperOn(peer), all)
}

// list takes a listing if it is news, and drops the replicas that it outdates.
func (k *Keeper) list(l *wire.Listing) (news bool) {
	old := k.catalog.listings[l.Name]
	if old != nil && l.Compare(old) <= 0 {
		return false
	}
	k.catalog.listings[l.Name] = l
	k.disk.Set([]byte(listingPrefix+l.Name), wire.Encode(l))
	k.mustSync = k.mustSync || l.Incarnation != old.GetIncarnation()
	k.tell(ledger.Listed{Old: old, New: l})
	k.eachGroup(func(g *group) {
		if g.outdatedBy(l) {
			g.drop()
		}
	})
	return true
}

// outdatedBy reports whether a listing shows that g has no part to play any more.
func (g *group) outdatedBy(l *wire.Listing) bool {
	if l.Incarnation == g.Incarnation && l.Era != g.Era {
		return l.Era > g.Era
	}
	if g.ledger == nil || l.Name != g.ledger.Head().Name {
		return false
	}
	head := g.ledger.Head()
	if l.Incarnation != g.Incarnation {
		return l.Compare(head.Listing("", 0)) > 0
	}
	if l.State == wire.State_STATE_REMOVED && head.State != l.State && g.sitsOut(g.k.self) { // it has not taken that entry
		return true
	}
	// Only a listing that is newer than our own copy can know that we were removed.
	return l.Revision >= head.Revision && !slices.ContainsFunc(l.Keepers, func(k *wire.Keeper) bool { return k.Id == g.Id })
}
