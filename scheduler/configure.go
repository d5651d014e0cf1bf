package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// longestDescent is how long a descent waits for link reports, in all.
const longestDescent = 10 * time.Second

// An advice is the placement that utility prefers. It overrules rank.
type advice struct {
	peers  map[string][]string // by stage
	relays []*wire.Relay
	cause  string
}

// beginMapping begins to map the stages to which rank has given new peers, unless the network is to
// have no say. Only a topology's first mapping waits for link reports; after that, records are waiting.
func (c *Controller) beginMapping(s Situation, d *draft) *descent {
	if controller := s.Graph.Topology.Controller; s.Self == "" || controller == topology.Random || controller == topology.Reverse {
		return nil
	}
	var wait time.Duration
	placed := func(stage *plan.Stage) bool { return len(c.memory(s, stage).peers) > 0 }
	if !slices.ContainsFunc(s.Graph.Stages, placed) && slices.ContainsFunc(s.Peers, func(p *wire.Peer) bool { return p.Id != s.Self && p.Daemon() }) {
		wait = longestDescent
	}
	return c.model(s, d.peersOf, func(stage *plan.Stage, peer string) bool {
		return !slices.Contains(c.memory(s, stage).peers, peer) && s.Plan.GetChoices()[stage.Name].GetPeer() != peer
	}).descend(wait)
}

// advice returns what a finished descent has found, or nil if rank's choice is as good as any.
func (d *descent) advice() *advice {
	ranked := d.final.score(d.present)
	if d.final.Allows(ranked, d.final.score(d.best), d.networkAllowance(nearby)) {
		return nil
	}
	target := d.target()
	a, score := &advice{peers: map[string][]string{}, relays: target.relays}, d.final.score(target)
	for _, stage := range d.Graph.Stages {
		a.peers[stage.Name] = d.peersOf(target, stage)
	}
	a.cause = fmt.Sprintf("that makes the delay %.0f ms and the utility %.3g, where rank alone would give %.0f ms and %.3g",
		1000*score.Delay, score.Utility, 1000*ranked.Delay, ranked.Utility)
	return a
}
