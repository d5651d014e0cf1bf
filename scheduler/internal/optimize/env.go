package optimize

import (
	"maps"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A Moment is a topology and its mesh at one time. It has the fields of the scheduler's Situation.
type Moment struct {
	Now     time.Time
	Graph   *plan.Graph
	Plan    *wire.Plan
	Peers   wire.Peers
	Self    string
	Keepers []*wire.Keeper
}

// An Env is what one decision lends to this package.
type Env struct {
	// These are only read.
	Current Moment
	View    *network.View
	Loads   load.Outside
	Zone    *time.Location                          // of the formula's hour
	Formula *query.Formula                          // a user's own for utility, or nil
	Judge   func(*plan.Stage) []*rank.Candidate     // filters and ranks the peers, best first
	Yields  func(*plan.Stage) map[string]load.Yield // by peer

	// These are changed, so they must be the decision's own copies.
	Subscriptions *network.Subscriptions
	State         *State
}

// A State is what one descent passes on to the next.
type State struct {
	// FirstNetworkDelay is the seconds that the first best mapping spent on the network, or in a
	// large mesh a much better one since. The utility formula's c rests on it. Nil has it measured again.
	FirstNetworkDelay *float64
	// Reservations are what the topology has told its peers that it uses.
	Reservations []*wire.Reservation
	// Shortlist lists the peers that a topology in a large mesh is mapped onto, the most lately useful first.
	Shortlist []string

	sweep
}

// Clone returns a copy that a descent may change.
func (s State) Clone() State {
	s.scouts, s.opened = maps.Clone(s.scouts), maps.Clone(s.opened)
	return s
}
