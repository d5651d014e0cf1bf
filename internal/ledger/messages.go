package ledger

import (
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// These messages pass between a daemon's keeper and its other actors, and
// never leave the daemon.

// A View tells the supervisor, which runs beside the leading keeper, what its
// ledger holds. The first one of a term starts it.
type View struct {
	*plan.Placement
	Term     uint64
	Complete bool
	Rejects  *wire.RejectTotals
	Notes    *wire.Notes
	Stranded *Stranded // or nil

	// While it halts.
	Drained  bool
	Progress uint64
}

// Stranded describes the parcels that are needed, and that no live daemon has.
type Stranded struct {
	Records uint64
	Away    []string // the keepers that may still have some
}

// View returns what the supervisor of a term is told.
func (l *Ledger) View(term uint64) View {
	v := View{Placement: l.place, Term: term, Complete: l.Complete(), Rejects: l.rejects, Notes: l.notes}
	if l.Head().Halt != nil {
		v.Drained, v.Progress = l.Drained(), l.Progress()
	}
	return v
}

// Opened says that the keeper has read its disk, as at a start or after a panic. It
// leads nothing yet, and needs the directory.
type Opened struct{}

// Deposed ends a supervisor.
type Deposed struct{ Incarnation string }

// Unsound tells a supervisor that a guest's instance has sent a commit that cannot be taken.
type Unsound struct {
	Incarnation string
	Instance    uint64
}

// A Query is a command for a supervisor, with the ledger's counts by unit.
type Query struct {
	From    wire.Address
	Command *wire.Command
	Counts  map[string]*wire.Counts
	Owed    uint64        // counted only while the sources are stopped
	Log     []*wire.Notes // the stored chunks that have lines which it asks for

	Channels      map[string]*wire.Channels     // by operator
	Subscriptions map[string]*wire.Subscription // likewise
}

// Query returns a command with what its answer needs of the ledger.
func (l *Ledger) Query(from wire.Address, c *wire.Command) Query {
	q := Query{From: from, Command: c, Counts: l.Counts(), Channels: l.Channels(), Subscriptions: l.Subscriptions()}
	if head := l.Head(); head.Halt != nil || head.State != wire.State_STATE_RUNNING {
		q.Owed = l.Owed()
	}
	if read := c.GetReadLogs(); read != nil {
		q.Log = l.chunksFrom(read.From)
	}
	return q
}

// A Proposal is a supervisor's entry for its ledger. One that has only notes waits for the next
// commit, and goes with that. With an empty commit they are stored by themselves.
type Proposal struct {
	Incarnation string
	Entry       *wire.Entry
}

// A Roster is the keepers that a supervisor wants, by peer id. Raft changes
// one member at a time, so the keeper takes one step towards it, and waits for
// the next. The choice favours the present keepers: were a stale one followed,
// two of them could add and remove the same daemon in turn, for ever.
type Roster struct {
	Incarnation string
	Base        uint64 // the revision for which it was chosen
	Voters      []string
	Learners    []string
}

// An Offer is a deploy whose signature has been checked.
type Offer struct {
	Signed *wire.Signed
	Graph  *plan.Graph
}

// Listed says that the catalog has a newer listing for a name.
type Listed struct{ Old, New *wire.Listing }

// ReadCatalog asks the keeper for a Catalog.
type ReadCatalog struct{}

// A Catalog is every listing that a daemon has, by name.
type Catalog struct {
	Listings map[string]*wire.Listing
	Shelved  []string // the incarnations of which it keeps parcels
	Synced   bool     // it includes those of every neighbour, which in a small mesh is every live daemon
}
