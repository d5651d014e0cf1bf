package netsim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const sourceRate = 1000 // records a second

// An operator is the truth about one node of a graph.
type operator struct {
	name    string
	inputs  []int
	node    int     // that it is tied to, or -1
	hosts   []int   // that it may move among, or nil for all
	in, out float64 // records a second
	size    float64 // bytes of one that it emits
	cost    float64 // seconds for each record, on a core of speed 1
}

// A graph is a tree of operators, each after its inputs, with the sink last.
type graph []operator

// newGraph returns one with so many operators to place. Half of them join two streams, and the
// rest filter one. Its sources and its sink are on stub nodes.
func newGraph(n *network, movable int, r *rand.Rand) (g graph) {
	var open []int
	add := func(kind string, op operator, inputs int) {
		for range inputs {
			i := r.IntN(len(open))
			from := g[open[i]]
			op.inputs, op.in, op.size = append(op.inputs, open[i]), op.in+from.out, op.size+from.size/float64(inputs)
			open = append(open[:i], open[i+1:]...)
		}
		if op.node < 0 {
			op.out, op.cost = op.out*op.in, op.cost/op.in
		}
		op.name = fmt.Sprint(kind, len(g))
		open, g = append(open, len(g)), append(g, op)
	}
	joins := (movable + 1) / 2
	for range joins + 1 {
		add("source", operator{node: n.stubNode(r), out: sourceRate, size: between(r, 500, 3000)}, 0)
	}
	for _, turn := range r.Perm(movable) {
		if cores := between(r, 0.1, 0.7); turn < joins {
			add("join", operator{node: -1, out: between(r, 0.5, 1.2), cost: cores}, 2)
		} else {
			add("filter", operator{node: -1, out: between(r, 0.1, 0.6), cost: cores}, 1)
		}
	}
	add("sink", operator{node: n.stubNode(r)}, 1)
	return g
}

func (g graph) sink() int { return g[len(g)-1].node }

func (g graph) movable() (n int) {
	for _, op := range g {
		if op.node < 0 {
			n++
		}
	}
	return n
}

// topology describes g as a user would, which says nothing of sizes and costs. As in the
// paper, an operator has one instance, and records do not wait for commits.
func (g graph) topology(w *world, name string) *topology.Topology {
	t := &topology.Topology{
		Name: name, Guarantee: topology.AtLeastOnce, Controller: topology.Ranking, Weights: topology.Weights{Energy: 1, CPU: 1, Cost: 1},
	}
	for _, o := range g {
		op := &topology.Operator{Name: o.name, Browser: topology.BrowserNever}
		for _, i := range o.inputs {
			op.From = append(op.From, topology.Input{Operator: g[i].name})
		}
		file := plantest.File("/data/"+o.name, "/data/"+o.name)
		switch {
		case o.node < 0:
			op.Script, op.Timeout, op.Key, op.Partitions, op.Workers = new(topology.Script), time.Second, "key", 1, 1
			for _, node := range o.hosts {
				op.Place.Allow = append(op.Place.Allow, w.peers[node].Name)
			}
		case o.inputs == nil:
			op.Source, file.Rate, op.Place.Allow = file, sourceRate, []string{w.peers[o.node].Name}
		default:
			op.Sink = file
		}
		t.Operators = append(t.Operators, op)
	}
	return t
}
