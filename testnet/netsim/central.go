package netsim

// The central planner, which knows every link.

import (
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/mapping"
)

const (
	enumerable = 100_000 // mappings
	mendEffort = 3_000   // mappings scored, to improve on one
	mostBans   = 12
)

// central returns the best mapping that the planner finds, which is no worse than any of the
// starts. If it is exhaustive, no mapping without relays is better.
func (w *world) central(p *mapping.Problem, g graph, starts ...mapping.Mapping) (best mapping.Mapping, exhaustive bool) {
	best, effort := g.on(g.sink), 0
	if exhaustive = math.Pow(float64(w.nodes), float64(g.movable())) <= enumerable; exhaustive {
		effort = enumerable
	}
	best, _ = p.Search(best, effort)
	pl := w.newPlanner(p, g)
	for _, ratio := range []float64{1, 0.85, 0.5} {
		starts = append(starts, pl.plan(ratio)...)
	}
	for _, start := range starts {
		mended, _ := p.Search(start, mendEffort)
		for _, m := range []mapping.Mapping{start, mended} {
			if p.Score(m).Better(p.Score(best)) {
				best = m
			}
		}
	}
	return best, exhaustive
}

// A planner uses that a graph is a tree. If operators did not compete for peers and links,
// dynamic programming would give the least delay exactly, relays included.
type planner struct {
	*mapping.Problem
	nodes []int           // the transit network, and the stubs that the graph has an end in
	ways  [][]mapping.Way // by index into nodes
}

func (w *world) newPlanner(p *mapping.Problem, g graph) *planner {
	pl, transit := &planner{Problem: p}, w.transit.size()
	for node := range w.nodes {
		if node < transit || w.nodes <= PaperPeers || slices.ContainsFunc(g, func(op operator) bool {
			return op.node >= 0 && (op.node-transit)/stubNodes == (node-transit)/stubNodes
		}) {
			pl.nodes = append(pl.nodes, node)
		}
	}
	for _, from := range pl.nodes {
		ways := make([]mapping.Way, len(pl.nodes))
		for i, to := range pl.nodes {
			ways[i] = w.way(from, to)
		}
		pl.ways = append(pl.ways, ways)
	}
	return pl
}

// plan returns the quickest mapping that gives each operator and edge a ratio of what it needs, if
// there is one. While that overloads a peer, it bans an operator from there and tries again.
func (pl *planner) plan(ratio float64) (tried []mapping.Mapping) {
	banned := map[[2]int]bool{}
	for range mostBans {
		m, found := pl.quickest(ratio, banned)
		if !found {
			break
		}
		tried = append(tried[:min(len(tried), 1)], m) // the first and the last
		used, bans := map[int]float64{}, len(banned)
		for v, node := range m.At {
			if used[node] += ratio * pl.Vertices[v].Fits[node].Cores; used[node] > pl.Sites[node].Cores && pl.Vertices[v].Fits[node].Cores > 0 {
				banned[[2]int{v, node}] = true
			}
		}
		if len(banned) == bans {
			break
		}
	}
	return tried
}

// hop returns how soon records can be at each node, and from where, if they leave each at some time.
func (pl *planner) hop(leave []float64, bytes float64) (arrive []float64, from []int) {
	arrive, from = slices.Clone(leave), make([]int, len(leave))
	for i := range from {
		from[i] = i
	}
	for i, t := range leave {
		for j, way := range pl.ways[i] {
			if t+way.Delay < arrive[j]-1e-6 && way.Bandwidth >= bytes {
				arrive[j], from[j] = t+way.Delay, i
			}
		}
	}
	return arrive, from
}

func (pl *planner) quickest(ratio float64, banned map[[2]int]bool) (m mapping.Mapping, found bool) {
	n := len(pl.Vertices)
	done, first, second := make([][]float64, n), make([][]int, n), make([][]int, n)
	for v, vertex := range pl.Vertices {
		done[v] = make([]float64, len(pl.nodes))
		for _, in := range vertex.Inputs {
			var arrive []float64
			arrive, first[in.From] = pl.hop(done[in.From], ratio*in.Bytes)
			arrive, second[in.From] = pl.hop(arrive, ratio*in.Bytes)
			for i, t := range arrive {
				done[v][i] = max(done[v][i], t)
			}
		}
		for i, node := range pl.nodes {
			fit := vertex.Fits[node]
			if done[v][i] += fit.Service; !fit.Allowed || ratio*fit.Cores > fit.Most || banned[[2]int{v, node}] {
				done[v][i] = math.Inf(1)
			}
		}
	}
	at, least := make([]int, n), slices.Min(done[n-1])
	at[n-1], m.At = slices.Index(done[n-1], least), make([]int, n)
	for v, vertex := range slices.Backward(pl.Vertices) {
		m.At[v] = pl.nodes[at[v]]
		for _, in := range vertex.Inputs {
			via := second[in.From][at[v]]
			if at[in.From] = first[in.From][via]; via != at[v] && via != at[in.From] {
				m.Relays = append(m.Relays, mapping.Relay{A: pl.nodes[at[in.From]], B: m.At[v], Via: pl.nodes[via]})
			}
		}
	}
	return m, !math.IsInf(least, 1)
}
