package netsim

// What a mapping is really worth.

import (
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

const leastHorizon = 0.1 // seconds, as in the product

// problem returns a graph on the whole network as it is now, with a site for each node.
func (w *world) problem(g graph, horizon float64) *mapping.Problem {
	p := &mapping.Problem{Worth: mapping.Utility(horizon), Leader: g.sink(), Way: w.way}
	for _, peer := range w.peers {
		p.Sites = append(p.Sites, mapping.Site{Cores: float64(peer.Cores) * (1 - peer.Metrics.Load), Relays: true})
	}
	for _, op := range g {
		v := mapping.Vertex{Fits: make([]mapping.Fit, len(w.peers))}
		for _, i := range op.inputs {
			v.Inputs = append(v.Inputs, mapping.Input{From: i, Bytes: g[i].out * g[i].size})
		}
		for node, peer := range w.peers {
			v.Fits[node] = mapping.Fit{
				Allowed: op.node < 0 || op.node == node,
				Cores:   op.in * op.cost / peer.Speed, Most: 1 - peer.Metrics.Load, Service: w.service(op, node),
			}
		}
		p.Vertices = append(p.Vertices, v)
	}
	return p
}

func (w *world) service(op operator, node int) float64 {
	return op.cost / (w.peers[node].Speed * (1 - w.peers[node].Metrics.Load))
}

// on returns the mapping that has every operator that may move on the node that choose gives.
func (g graph) on(choose func() int) (m mapping.Mapping) {
	for _, op := range g {
		if op.node < 0 {
			op.node = choose()
		}
		m.At = append(m.At, op.node)
	}
	return m
}

// horizon returns the c of the default utility, which is twice the best delay, and a mapping with that delay.
func (w *world) horizon(g graph) (float64, mapping.Mapping) {
	p := w.problem(g, 10)
	best, _ := w.central(p, g)
	return max(leastHorizon, 2*p.Score(best).Delay), best
}

// score returns how a tenant is really doing. It has what others leave of a peer or a
// link, and at least its share: by priority of a peer, and an equal one of a link.
func (t *tenant) score(rivals []*tenant) mapping.Score {
	p := t.world.problem(t.graph, t.horizon)
	others := slices.DeleteFunc(slices.Clone(rivals), func(o *tenant) bool { return o == t || t.world.apart || o.mapping.At == nil })
	cores, priorities, bytes := map[int]float64{}, map[int]float64{}, map[[2]int]float64{}
	for _, o := range others {
		its := t.world.problem(o.graph, o.horizon)
		for v, node := range o.mapping.At {
			if cores[node] += its.Vertices[v].Fits[node].Cores; slices.Index(o.mapping.At, node) == v {
				priorities[node] += o.priority
			}
		}
		for _, f := range its.Flows(o.mapping) {
			bytes[[2]int{f.From, f.To}] += f.Bytes
		}
	}
	for node, used := range cores {
		all := p.Sites[node].Cores
		p.Sites[node].Cores = max(all-used, all*t.priority/(t.priority+priorities[node]))
	}
	way := p.Way
	p.Way = func(from, to int) mapping.Way {
		w := way(from, to)
		w.Bandwidth = math.Max(w.Bandwidth-bytes[[2]int{from, to}], w.Bandwidth/float64(len(others)+1))
		return w
	}
	s := p.Score(t.mapping)
	s.Utility *= t.priority
	return s
}
