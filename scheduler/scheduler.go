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

// A Choice is where a stage should run.
type Choice struct {
	Peers  []*wire.Peer // by id; empty if it can run nowhere
	Shares []Share      // parallel to Peers
	Reason string       // why there are fewer than it should have
}

// A Share is one peer's part of a stage.
type Share struct {
	Partitions []uint32
	Workers    uint32
}

// Place chooses peers for every stage of g, by stage name, as a Controller that
// has measured nothing does: a stage stays where current has it while it may.
func Place(g *plan.Graph, current *wire.Plan, peers wire.Peers) map[string]Choice {
	choices, _ := new(Controller).Place(Situation{Graph: g, Plan: current, Peers: peers})
	return choices
}
