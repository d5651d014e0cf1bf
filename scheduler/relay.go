package scheduler

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

// Relays returns those that the plan should have, as of the last Place.
func (c *Controller) Relays() []*wire.Relay { return c.relays }

// setRelays replaces the relays, and returns the record of that.
func (c *Controller) setRelays(s Situation, relays []*wire.Relay, cause string) (decisions []*wire.Decision) {
	decide := func(r *wire.Relay, action string) {
		decisions = append(decisions, &wire.Decision{TimeMs: s.Now.UnixMilli(), Kind: "relay", Action: action, Cause: cause, Operator: between(s, r)})
	}
	for _, old := range c.relays {
		if !slices.ContainsFunc(relays, func(r *wire.Relay) bool { return r.A == old.A && r.B == old.B }) {
			decide(old, "is no longer relayed by "+s.Peers.Name(old.Via))
		}
	}
	for _, r := range relays {
		if !slices.ContainsFunc(c.relays, func(old *wire.Relay) bool { return proto.Equal(r, old) }) {
			decide(r, "is relayed by "+s.Peers.Name(r.Via))
		}
	}
	if c.relays = relays; len(decisions) > 0 {
		c.rearranged(s.Now)
	}
	return decisions
}

func between(s Situation, r *wire.Relay) string {
	a, b := s.Peers.Name(r.A), s.Peers.Name(r.B)
	return fmt.Sprintf("traffic between %s and %s", min(a, b), max(a, b))
}

// dropRelays ends those whose daemons have gone, or no longer run anything.
func (c *Controller) dropRelays(s Situation) []*wire.Decision {
	if s.Graph.Topology.Controller != topology.Ranking {
		return c.setRelays(s, nil, "the controller is "+string(s.Graph.Topology.Controller))
	}
	unused := func(peer string) bool {
		for _, m := range c.stages {
			if slices.Contains(m.peers, peer) {
				return false
			}
		}
		return true
	}
	kept := slices.DeleteFunc(slices.Clone(c.relays), func(r *wire.Relay) bool {
		return unused(r.A) || unused(r.B) || !filter.MayRelay(s.Graph, s.Peers.Find(r.Via))
	})
	return c.setRelays(s, kept, "one of the three no longer takes part")
}
