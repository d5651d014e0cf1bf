package scheduler

// Self-configuration: where the network would have the stages that need a peer.

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// longestDescent is how long a descent waits for sightings, in all.
const longestDescent = 10 * time.Second

// Advice overrules rank.
type advice struct {
	peers  map[string][]string // by stage
	relays []*wire.Relay
	cause  string
}

// advise maps the stages to which rank has given new peers. It returns nil if
// rank's choice is as good as any. Only a topology's first mapping waits for
// sightings; after that, records are waiting.
func (c *Controller) advise(s Situation, d *draft) (_ *advice, ready bool) {
	if controller := s.Graph.Topology.Controller; s.Self == "" || controller == topology.Random || controller == topology.Reverse {
		return nil, true
	}
	first := !slices.ContainsFunc(s.Graph.Stages, func(stage *plan.Stage) bool { return len(c.memory(s, stage).peers) > 0 })
	if c.founding == nil {
		c.foundingEnds = s.Now
		if first && slices.ContainsFunc(s.Peers, func(p *wire.Peer) bool { return p.Id != s.Self && surveyable(p) }) {
			c.foundingEnds = s.Now.Add(longestDescent)
		}
		c.founding = c.sketch(s, d.peersOf, func(stage *plan.Stage, peer string) bool {
			return !slices.Contains(c.memory(s, stage).peers, peer) && s.Plan.GetChoices()[stage.Name].GetPeer() != peer
		}).descend()
	}
	f := c.founding
	if !f.advance(s, c.foundingEnds) {
		return nil, false
	}
	c.founding = nil
	ranked, best := f.final.score(f.present), f.final.score(f.best)
	if f.final.Allows(ranked, best, f.lenience(nearby)) {
		return nil, true
	}
	target := f.target()
	a := &advice{peers: map[string][]string{}, relays: target.relays}
	for _, stage := range s.Graph.Stages {
		a.peers[stage.Name] = f.peersOf(target, stage)
	}
	a.cause = fmt.Sprintf("that makes the delay %.0f ms and the utility %.3g, where rank alone would give %.0f ms and %.3g",
		1000*f.final.score(target).Delay, f.final.score(target).Utility, 1000*ranked.Delay, ranked.Utility)
	return a, true
}
