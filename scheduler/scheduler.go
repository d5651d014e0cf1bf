// Package scheduler decides which peers should run an operator, and which
// should keep a ledger.
//
// It filters peers by an operator's constraints and ranks those that are left,
// as the controller of Web Liquid Streams does. Every function is pure.
package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Choice is where a stage should run.
type Choice struct {
	Peers  []*wire.Peer // by id; empty if it can run nowhere
	Reason string       // why there are fewer than it should have
}

// Place chooses peers for every stage of g, by stage name. A stage stays where
// current has it for as long as that peer is fit.
func Place(g *plan.Graph, current *wire.Plan, peers wire.Peers) map[string]Choice {
	choices := map[string]Choice{}
	load := map[string]int{} // by peer: the scripts that it has, so that the next goes elsewhere
	hosts := map[string][]string{}
	for _, in := range current.GetInstances() {
		hosts[in.Stage] = append(hosts[in.Stage], in.Peer)
		if s := g.Stage(in.Stage); s != nil && s.Script() != nil {
			load[in.Peer]++
		}
	}
	for _, s := range g.Stages {
		manual := current.GetChoices()[s.Name]
		fit, rejected := filter(g, s, current.GetPins()[s.Name], peers)

		// A peer is preferred for the first of these lists that it is in.
		preferred := slices.Concat([]string{manual.GetPeer()}, hosts[s.Name])
		if s.Helper() {
			for _, p := range choices[s.Op.Name].Peers {
				preferred = append(preferred, p.Id)
			}
		}
		preference := func(p *wire.Peer) int {
			if i := slices.Index(preferred, p.Id); i >= 0 {
				return i
			}
			return len(preferred)
		}
		slices.SortStableFunc(fit, func(a, b *wire.Peer) int {
			return cmp.Or(
				cmp.Compare(preference(a), preference(b)),
				cmp.Compare(rank(b, g.Topology.Weights, load[b.Id]), rank(a, g.Topology.Weights, load[a.Id])),
			)
		})

		want := int(max(manual.GetPeers(), 1))
		choice := Choice{Peers: fit[:min(want, len(fit))]}
		if len(fit) < want {
			choice.Reason = strings.Join(rejected, "; ")
		}
		for _, p := range choice.Peers {
			if s.Script() != nil && !slices.Contains(hosts[s.Name], p.Id) {
				load[p.Id]++
			}
		}
		slices.SortFunc(choice.Peers, func(a, b *wire.Peer) int { return cmp.Compare(a.Id, b.Id) })
		choices[s.Name] = choice
	}
	return choices
}
