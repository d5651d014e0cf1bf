package scheduler

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/internal/optimize"
)

// setRelays replaces the relays, and returns the record of that.
func (mem *Memory) setRelays(s Situation, relays []*wire.Relay, cause string) (decisions []*wire.Decision) {
	decide := func(r *wire.Relay, action string) {
		decisions = append(decisions, &wire.Decision{TimeMs: s.Now.UnixMilli(), Kind: "relay", Action: action, Cause: cause, Operator: optimize.RelayName(s.Peers, r)})
	}
	for _, old := range mem.relays {
		if !slices.ContainsFunc(relays, func(r *wire.Relay) bool { return r.A == old.A && r.B == old.B }) {
			decide(old, "is no longer relayed by "+s.Peers.Name(old.Via))
		}
	}
	for _, r := range relays {
		if !slices.ContainsFunc(mem.relays, func(old *wire.Relay) bool { return proto.Equal(r, old) }) {
			decide(r, "is relayed by "+s.Peers.Name(r.Via))
		}
	}
	if mem.relays = relays; len(decisions) > 0 {
		mem.rearranged(s.Now)
	}
	return decisions
}

// dropRelays ends those whose daemons have gone, or no longer run anything.
func (mem *Memory) dropRelays(s Situation) []*wire.Decision {
	if s.Graph.Topology.Controller != topology.Ranking {
		return mem.setRelays(s, nil, "the controller is "+string(s.Graph.Topology.Controller))
	}
	unused := func(peer string) bool {
		for _, m := range mem.stages {
			if slices.Contains(m.peers, peer) {
				return false
			}
		}
		return true
	}
	kept := slices.DeleteFunc(slices.Clone(mem.relays), func(r *wire.Relay) bool {
		return unused(r.A) || unused(r.B) || !filter.MayRelay(s.Graph, s.Peers.Find(r.Via))
	})
	return mem.setRelays(s, kept, "one of the three no longer takes part")
}
