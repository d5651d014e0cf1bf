package replica

// The leader's side of parcels. It retrieves one into the ledger when the instance that made it is gone,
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

const (
	maxRetrievals = 16         // parcels that are on their way into the ledger
	lookEvery     = linger / 2 // for parcels that are needed, so at least once after any entry
)

// A retriever is what a leader holds of that.
type retriever struct {
	looked   time.Time
	needed   map[wire.ParcelID]*retrieval
	stranded []wire.ParcelID // of those, the ones that no live keeper has
	report   *ledger.Stranded
	parked   map[uint64]parkedLoad // by instance

	// What the ledger wanted at two moments. Every keeper has the log up to the first.
	wants, nextWants ledger.Wants
	nextWantsAt      uint64
}

type retrieval struct {
	keepers  []string // but for those that have said that they lack it
	tries    int
	due      time.Time // for the next try
	proposed bool
}

// A parkedLoad is a request for outputs that are being retrieved.
type parkedLoad struct {
	from wire.Address
	load *wire.Load
}

func (g *group) retrieving() bool {
	return len(g.retriever.needed) > len(g.retriever.stranded) && g.takesCommits()
}

// lookForParcels has the next tick see which are needed.
func (g *group) lookForParcels() {
	if g.serving && g.ledger.HasParcels() {
		g.retriever.looked = time.Time{}
		g.stayAwake()
	}
}

// tickRetriever asks for the parcels that the ledger needs, and answers the loads that have waited for them.
func (g *group) tickRetriever() {
	r := &g.retriever
	if g.retrieving() || g.k.now.Sub(r.looked).Abs() >= lookEvery {
		r.looked = g.k.now
		g.findNeeded()
		g.retrieve()
	}
	parked := r.parked
	r.parked = nil
	for _, instance := range slices.Sorted(maps.Keys(parked)) {
		g.load(parked[instance].from, parked[instance].load)
	}
}

func (g *group) findNeeded() {
	needed := map[wire.ParcelID]*retrieval{}
	for _, ref := range g.ledger.Parcels() {
		if known := g.retriever.needed[ref.ID()]; known != nil {
			needed[ref.ID()] = known
		} else if g.ledger.Orphaned(ref) || g.awaitsWhole() || slices.ContainsFunc(ref.Keepers, g.k.departed) {
			needed[ref.ID()] = &retrieval{keepers: slices.Clone(ref.Keepers)}
		}
	}
	g.retriever.needed = needed
}

func (k *Keeper) away(peer string) bool { return !k.peers.Find(peer).GetAlive() }

func (k *Keeper) departed(peer string) bool { return k.away(peer) || k.peers.Find(peer).Leaving }

// retrieve asks for the oldest parcels that can be had, and notes those that cannot.
func (g *group) retrieve() {
	r, room := &g.retriever, maxRetrievals
	var stranded []wire.ParcelID
	var away []string
	for _, id := range slices.SortedFunc(maps.Keys(r.needed), wire.ParcelID.Compare) {
		p := r.needed[id]
		live := slices.DeleteFunc(slices.Clone(p.keepers), g.k.away)
		if len(live) == 0 && !p.proposed {
			stranded, away = append(stranded, id), append(away, p.keepers...)
			continue
		}
		if room--; room >= 0 && !p.proposed && !g.k.now.Before(p.due) && g.takesCommits() {
			g.askFor(id, p, live)
		}
	}
	away = slices.Compact(slices.Sorted(slices.Values(away)))
	if len(stranded) == 0 {
		r.report = nil
	} else if !slices.Equal(stranded, r.stranded) || !slices.Equal(away, r.report.Away) {
		r.report = &ledger.Stranded{Records: g.ledger.OwedIn(stranded), Away: away}
	}
	r.stranded = stranded
}

// askFor tries each keeper in turn, ever more patiently, since on a thin link a repeat only adds to the queue.
func (g *group) askFor(id wire.ParcelID, p *retrieval, keepers []string) {
	first := max(slices.Index(keepers, g.k.self), 0)
	g.k.send(keeperOn(keepers[(first+p.tries)%len(keepers)]), &wire.Retrieve{Incarnation: g.Incarnation, Instance: id.Instance, Number: id.Number})
	p.due = g.k.now.Add(askAgain << min(p.tries, 4))
	p.tries++
}

func (g *group) takeRetrieved(peer string, parcel *wire.Parcel) {
	switch p := g.retriever.needed[parcel.ID()]; {
	case p == nil || p.proposed:
	case len(parcel.GetOutputs()) == 0:
		p.keepers, p.due = slices.DeleteFunc(p.keepers, func(keeper string) bool { return keeper == peer }), g.k.now
	case g.takesCommits():
		p.proposed = true
		g.propose(&wire.Entry{Change: &wire.Entry_Parcel{Parcel: parcel}})
	}
}

// giveUp proposes to go on without the parcels that are stranded.
func (g *group) giveUp() {
	g.retrieve() // a keeper may just have come back
	lost := &wire.GiveUp{}
	for _, id := range g.retriever.stranded {
		g.retriever.needed[id].proposed = true
		lost.Parcels = append(lost.Parcels, &wire.Parcel{Instance: id.Instance, Number: id.Number})
	}
	if len(lost.Parcels) > 0 {
		g.propose(&wire.Entry{Change: &wire.Entry_GiveUp{GiveUp: lost}})
		g.lookForParcels()
	}
}

func (g *group) park(from wire.Address, load *wire.Load) {
	if g.retriever.parked == nil {
		g.retriever.parked = map[uint64]parkedLoad{}
	}
	g.retriever.parked[load.Instance] = parkedLoad{from, load}
}

// tellWanted answers by a ledger that the other keepers have too. `recover` may go back to the copy
// of any, and should find the parcels that it refers to. Those that may lag for long are not waited for.
func (g *group) tellWanted(to wire.Address, instances []uint64) {
	r, shared := &g.retriever, g.Applied
	g.node.WithProgress(func(id uint64, kind raft.ProgressType, p tracker.Progress) {
		if kind == raft.ProgressTypePeer && !g.sitsOut(g.peerOf(id)) || g.keepsUp(id, p) {
			shared = min(shared, p.Match)
		}
	})
	if r.nextWantsAt <= shared {
		r.wants, r.nextWants, r.nextWantsAt = r.nextWants, g.ledger.Wants(), g.Applied
	}
	wanted := &wire.Wanted{Incarnation: g.Incarnation, Era: g.Era, From: map[uint64]uint64{}}
	for _, instance := range instances {
		wanted.From[instance] = r.wants.From(instance)
	}
	g.k.send(to, wanted)
}
