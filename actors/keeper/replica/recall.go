package replica

// The leader's side of parcels. It recalls one into the ledger when the instance that made it is gone,
// when one of its keepers is, and before a backup. So a parcel needs no keepers but its first.

import (
	"maps"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxRecalls bounds the parcels that are on their way into the ledger.
const maxRecalls = 16

// recalls is what a leader holds of that.
type recalls struct {
	open     map[wire.ParcelID]*recall
	stranded []wire.ParcelID // of those, the ones that no live keeper has
	report   *ledger.Stranded
	parked   map[uint64]parkedLoad // by instance

	// What the ledger wanted at two moments. Every voter has the log up to the first.
	wanted, wantedNext *wire.Wanted
	wantedNextAt       uint64
}

type recall struct {
	lacking  []string // keepers that have said so
	tries    int
	due      time.Time // for the next try
	proposed bool
}

// A parkedLoad is a request for outputs that are being recalled.
type parkedLoad struct {
	from wire.Address
	load *wire.Load
}

// recalling reports whether a recall is under way.
func (r *recalls) recalling() bool { return len(r.open) > len(r.stranded) }

// recall asks for the parcels that the ledger needs, and answers the loads that have waited for them.
func (g *group) recall() {
	r := &g.recalls
	open, underWay := map[wire.ParcelID]*recall{}, 0
	var stranded []wire.ParcelID
	var keepers []string
	for _, ref := range g.ledger.Parcels() {
		c := r.open[ref.ID()]
		if c == nil && !g.ledger.Orphaned(ref) && !g.awaitsWhole() && !slices.ContainsFunc(ref.Keepers, g.k.departed) {
			continue
		} else if c == nil {
			c = &recall{}
		}
		open[ref.ID()] = c
		having := slices.DeleteFunc(slices.Clone(ref.Keepers), func(peer string) bool {
			return !g.k.peers.Find(peer).GetAlive() || slices.Contains(c.lacking, peer)
		})
		if len(having) == 0 && !c.proposed {
			stranded, keepers = append(stranded, ref.ID()), append(keepers, ref.Keepers...)
		} else if underWay++; underWay <= maxRecalls && !g.k.now.Before(c.due) {
			g.askFor(ref.ID(), c, having)
		}
	}
	if r.open = open; !slices.Equal(stranded, r.stranded) {
		if r.stranded, r.report = stranded, nil; len(stranded) > 0 {
			r.report = &ledger.Stranded{Records: g.ledger.OwedIn(stranded), Keepers: slices.Compact(slices.Sorted(slices.Values(keepers)))}
		}
	}
	parked := r.parked
	r.parked = nil
	for _, instance := range slices.Sorted(maps.Keys(parked)) {
		g.load(parked[instance].from, parked[instance].load)
	}
}

func (k *Keeper) departed(peer string) bool {
	p := k.peers.Find(peer)
	return !p.GetAlive() || p.Leaving
}

// askFor tries each keeper in turn, ever more patiently, since on a thin link a repeat only adds to the queue.
func (g *group) askFor(id wire.ParcelID, c *recall, keepers []string) {
	if c.proposed = false; len(keepers) > 0 { // Raft may have dropped the entry
		first := max(slices.Index(keepers, g.k.self), 0)
		g.k.send(keeperOn(keepers[(first+c.tries)%len(keepers)]), &wire.Recall{Incarnation: g.Incarnation, Instance: id.Instance, Number: id.Number})
		c.due = g.k.now.Add(askAgain << min(c.tries, 4))
		c.tries++
	}
}

func (g *group) takeRecalled(peer string, p *wire.Parcel) {
	switch c := g.recalls.open[p.ID()]; {
	case c == nil || c.proposed:
	case len(p.GetOutputs()) == 0:
		if c.due = g.k.now; !slices.Contains(c.lacking, peer) {
			c.lacking = append(c.lacking, peer)
		}
	case g.takesCommits():
		g.proposeParcel(c, p)
	}
}

func (g *group) proposeParcel(c *recall, p *wire.Parcel) {
	c.proposed, c.due = true, g.k.now.Add(askAgain<<4)
	g.propose(&wire.Entry{Change: &wire.Entry_Parcel{Parcel: p}})
}

// giveUp closes the references to the parcels that are stranded.
func (g *group) giveUp() {
	g.recall()
	for _, id := range g.recalls.stranded {
		g.proposeParcel(g.recalls.open[id], &wire.Parcel{Instance: id.Instance, Number: id.Number})
	}
}

func (g *group) park(from wire.Address, load *wire.Load) {
	if g.recalls.parked == nil {
		g.recalls.parked = map[uint64]parkedLoad{}
	}
	g.recalls.parked[load.Instance] = parkedLoad{from, load}
}

// tellWanted answers by a ledger that every voter has. `recover` may go back to any voter's copy,
// and must find the parcels that it refers to.
func (g *group) tellWanted(to wire.Address) {
	r, shared := &g.recalls, g.Applied
	g.node.WithProgress(func(_ uint64, kind raft.ProgressType, p tracker.Progress) {
		if kind == raft.ProgressTypePeer {
			shared = min(shared, p.Match)
		}
	})
	if r.wantedNextAt <= shared {
		r.wanted, r.wantedNext, r.wantedNextAt = r.wantedNext, g.ledger.Wanted(), g.Applied
	}
	if r.wanted != nil {
		g.k.send(to, r.wanted)
	}
}
