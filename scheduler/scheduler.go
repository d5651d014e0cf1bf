// Package scheduler decides which peers should run an operator, and which
// should keep a ledger.
//
// It is the controller of Web Liquid Streams. For each stage it
//
//  1. filters the peers by hardware, allow and deny lists, battery and CPU,
//  2. ranks those that are left, and
//  3. adapts: it clones a stage that is too busy, retires clones that are not
//     needed, and moves to a peer that is clearly better.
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
