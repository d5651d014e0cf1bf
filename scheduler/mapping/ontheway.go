package mapping

import (
	"cmp"
	"math"
	"slices"
)

// OnTheWay lists the sites that a mapping has no vertex on, the most promising first. Those that the fewest
// others dominate go first, or a good relay's many neighbours would crowd out the next good one. Among equals,
// each two sites that talk name, in turn, the one that would lengthen the quickest way between them the least.
func (p *Problem) OnTheWay(m Mapping) (sites []int) {
	ways := p.pairs(m)
	if len(ways) == 0 && len(m.At) > 0 { // all is on one site
		ways = []Relay{{A: m.At[0], B: m.At[0]}}
	}
	delays := map[int][]float64{}
	var orders [][]int
	for _, w := range ways {
		for _, end := range []int{w.A, w.B} {
			if delays[end] == nil {
				delays[end] = p.shortest(end)
			}
		}
		order, a, b := make([]int, len(p.Sites)), delays[w.A], delays[w.B]
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(a[i]+b[i], a[j]+b[j]) })
		orders = append(orders, order)
	}
	listed := make([]bool, len(p.Sites))
	for _, site := range m.At {
		listed[site] = true
	}
	for range p.Sites {
		for _, order := range orders {
			if i := slices.IndexFunc(order, func(site int) bool { return !listed[site] }); i >= 0 {
				sites, listed[order[i]] = append(sites, order[i]), true
			}
		}
	}
	dominators := p.dominators(m)
	slices.SortStableFunc(sites, func(i, j int) int { return cmp.Compare(dominators[i], dominators[j]) })
	return sites
}

// dominators counts, for each site, the others that are at least as near to all that a mapping uses.
// A way that does not exist is left out, since it may only be unmeasured.
func (p *Problem) dominators(m Mapping) []int {
	used := slices.Clone(m.At)
	for _, r := range m.Relays {
		used = append(used, r.Via)
	}
	slices.Sort(used)
	used = slices.Compact(used)
	delays, counts := make([][]float64, len(p.Sites)), make([]int, len(p.Sites))
	for site := range delays {
		for _, from := range used {
			delays[site] = append(delays[site], p.Way(from, site).Delay)
		}
	}
	for site, own := range delays {
		for other, theirs := range delays {
			if other != site && slices.EqualFunc(own, theirs, func(a, b float64) bool { return b <= a || a >= Unreachable }) {
				counts[site]++
			}
		}
	}
	return counts
}

// shortest returns the least delay from one site to each, through any others. It is Dijkstra's algorithm.
func (p *Problem) shortest(from int) []float64 {
	delays, done := slices.Repeat([]float64{math.Inf(1)}, len(p.Sites)), make([]bool, len(p.Sites))
	delays[from] = 0
	for at := from; at >= 0; {
		next := -1
		done[at] = true
		for i := range delays {
			if done[i] {
				continue
			}
			if delays[i] = min(delays[i], delays[at]+p.Way(at, i).Delay); next < 0 || delays[i] < delays[next] {
				next = i
			}
		}
		at = next
	}
	return delays
}
