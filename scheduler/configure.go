package scheduler

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
)

// longestDescent is how long a descent waits for link reports, in all.
const longestDescent = 10 * time.Second

// beginMapping begins to map the stages to which rank has given new peers, unless the network is to
// have no say. Only a topology's first mapping waits for link reports; after that, records are waiting.
func (c *cycle) beginMapping(s Situation, d *draft) *optimize.Descent {
	if controller := s.Graph.Topology.Controller; s.Self == "" || controller == topology.Random || controller == topology.Reverse {
		return nil
	}
	var wait time.Duration
	placed := func(stage *plan.Stage) bool { return len(c.stage(s, stage).peers) > 0 }
	if !slices.ContainsFunc(s.Graph.Stages, placed) && slices.ContainsFunc(s.Peers, func(p *wire.Peer) bool { return p.Id != s.Self && p.Daemon() }) {
		wait = longestDescent
	}
	return c.model(s, d.peersOf, func(stage *plan.Stage, peer string) bool {
		return !slices.Contains(c.stage(s, stage).peers, peer) && s.Plan.GetChoices()[stage.Name].GetPeer() != peer
	}).Descend(wait)
}
