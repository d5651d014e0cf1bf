package scheduler

import (
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// Place chooses peers for every stage of g, by stage name, as Decide does when nothing
// has been measured: a stage stays where current has it while it may.
func Place(g *plan.Graph, current *wire.Plan, peers wire.Peers) map[string]load.Assignment {
	changes, _ := Decide(new(Controller).Snapshot(Situation{Graph: g, Plan: current, Peers: peers}))
	return changes.Stages
}

// Unfit says why p may not run a stage, to follow its name, or nothing if it may. See [filter.Unfit].
func Unfit(g *plan.Graph, stage *plan.Stage, pin string, p *wire.Peer) string {
	return filter.Unfit(g, stage, pin, p)
}

// Rank returns a peer's rank under the default weights. See [rank.Default].
func Rank(p *wire.Peer) float64 { return rank.Default(p) }
