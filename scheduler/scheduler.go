// Package scheduler decides which peers should run an operator, and which
// should keep a ledger.
//
// It joins the controller of Web Liquid Streams to utility-driven placement. It
//
//  1. filters the peers by hardware, allow and deny lists, battery and CPU,
//  2. ranks those that are left,
//  3. maps the graph for the highest utility, down the hierarchy of clusters, and
//     leaves to rank what the network does not decide, and
//  4. adapts: it clones a stage that is too busy, retires clones that are not
//     needed, moves to a peer that is clearly better, and maps the graph anew
//     when utility has fallen or a bound is broken.
//
// It reads no clock and sends nothing, and gives the reason for all that it does.
package scheduler

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A Situation is what a Controller decides from.
type Situation struct {
	Now   time.Time
	Graph *plan.Graph
	Plan  *wire.Plan // without the instances of peers that are gone; may be nil
	Peers wire.Peers

	// Without a Self, the controller knows nothing of the network.
	Self    string // the supervisor's daemon, which takes the commits
	Keepers []*wire.Keeper
}

// Place chooses peers for every stage of g, by stage name, as a Controller that
// has measured nothing does: a stage stays where current has it while it may.
func Place(g *plan.Graph, current *wire.Plan, peers wire.Peers) map[string]load.Assignment {
	choices, _ := new(Controller).Place(Situation{Graph: g, Plan: current, Peers: peers})
	return choices
}

// Unfit says why p may not run a stage, to follow its name, or nothing if it may. See [filter.Unfit].
func Unfit(g *plan.Graph, stage *plan.Stage, pin string, p *wire.Peer) string {
	return filter.Unfit(g, stage, pin, p)
}

// Rank returns a peer's rank under the default weights. See [rank.Default].
func Rank(p *wire.Peer) float64 { return rank.Default(p) }
