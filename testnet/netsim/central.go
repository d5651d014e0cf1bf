package netsim

// The central planner, which knows every link.

import (
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const (
	enumerable    = 100_000 // mappings
	improveEffort = 3_000   // mappings scored, to improve on one
)

// central returns the best mapping that the planner finds, which is no worse than any of the
// starts. If it is exhaustive, no mapping without relays is better.
func (w *world) central(p *mapping.Problem, g graph, starts ...mapping.Mapping) (best mapping.Mapping, exhaustive bool) {
	best, effort := g.on(g.sink), 0
	if exhaustive = math.Pow(float64(w.nodes), float64(g.movable())) <= enumerable; exhaustive {
		effort = enumerable
	}
	best, _ = p.Search(best, effort)
	for _, start := range append(starts, p.Plans(w.likely(g))...) {
		improved, _ := p.Search(start, improveEffort)
		for _, m := range []mapping.Mapping{start, improved} {
			if p.Score(m).Better(p.Score(best)) {
				best = m
			}
		}
	}
	return best, exhaustive
}

// likely lists the nodes that are worth planning with: all of the paper's network, and of
// a larger one the transit nodes and the stubs that the graph has an end in.
func (w *world) likely(g graph) (nodes []int) {
	transit := w.transit.size()
	for node := range w.nodes {
		if node < transit || w.nodes <= PaperPeers || slices.ContainsFunc(g, func(op operator) bool {
			return op.node >= 0 && (op.node-transit)/stubNodes == (node-transit)/stubNodes
		}) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
