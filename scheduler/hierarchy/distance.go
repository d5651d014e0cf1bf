package hierarchy

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A distance is in microseconds: how long a link takes to deliver a small batch.
const (
	smallBatch = 4 << 10 // bytes
	nearest    = 1e3     // below this, differences are noise
	farthest   = 60e6    // and that of a link that is not measured
)

// The ratios of distances at which the tree changes. What one change does is well short
// of what the opposite one needs, so that noise cannot drive a cycle.
const (
	alike = 1.5 // clusters merge
	apart = 2.5 // a group splits off
)

func distance(l *wire.Link) float64 {
	if l == nil {
		return farthest
	}
	d := float64(l.DelayUs)
	if l.Bandwidth > 0 {
		d += 1e6 * smallBatch / l.Bandwidth
	}
	return min(max(d, nearest), farthest-1)
}

// A chart is the distances between a cluster's members. Groups of them are lists of indexes.
type chart struct {
	ids      []string
	between  [][]float64
	complete bool // every member has attended, and every distance is measured
}

func newChart(cl *cluster) *chart {
	ch := &chart{ids: cl.ids(), complete: true}
	for range ch.ids {
		ch.between = append(ch.between, make([]float64, len(ch.ids)))
	}
	for i, id := range ch.ids {
		ch.complete = ch.complete && cl.members[id].Attend != nil
		for _, l := range cl.members[id].GetMetrics().GetLinks() {
			if j, ok := slices.BinarySearch(ch.ids, l.Peer); ok {
				ch.between[i][j] = distance(l)
			}
		}
	}
	for i := range ch.ids {
		ch.between[i][i] = 0
		for j := range i {
			there, back := ch.between[i][j], ch.between[j][i]
			d := (cmp.Or(there, back, farthest) + cmp.Or(back, there, farthest)) / 2
			ch.between[i][j], ch.between[j][i], ch.complete = d, d, ch.complete && d < farthest
		}
	}
	return ch
}

func (ch *chart) index(id string) int { return slices.Index(ch.ids, id) }

func (ch *chart) all() []int {
	all := make([]int, len(ch.ids))
	for i := range all {
		all[i] = i
	}
	return all
}

func (ch *chart) but(i int) []int { return slices.Delete(ch.all(), i, i+1) }

func (ch *chart) names(group []int) (ids []string) {
	for _, i := range group {
		ids = append(ids, ch.ids[i])
	}
	return ids
}

// sum returns the distances from one member to all of a group, added up.
func (ch *chart) sum(i int, group []int) (sum float64) {
	for _, j := range group {
		sum += ch.between[i][j]
	}
	return sum
}

// centre returns the candidate that is nearest to a group.
func (ch *chart) centre(candidates, group []int) int {
	return slices.MinFunc(candidates, func(i, j int) int { return cmp.Compare(ch.sum(i, group), ch.sum(j, group)) })
}

// neighbour returns the member that is nearest to another, and how far it is.
func (ch *chart) neighbour(i int) (int, float64) {
	j := slices.MinFunc(ch.but(i), func(j, k int) int { return cmp.Compare(ch.between[i][j], ch.between[i][k]) })
	return j, ch.between[i][j]
}

func (ch *chart) span(group []int) (span float64) {
	for n, i := range group {
		for _, j := range group[:n] {
			span = max(span, ch.between[i][j])
		}
	}
	return span
}

// halves cuts the members in two groups of at least `least`, with the lowest sum of the
// distances within each. That sum grows as the square of a group, so equals split evenly.
func (ch *chart) halves(pole, least int) (a, b []int) {
	best := math.Inf(1)
	for _, other := range ch.but(pole) {
		order := ch.all()
		slices.SortStableFunc(order, func(i, j int) int {
			return cmp.Compare(ch.between[i][pole]-ch.between[i][other], ch.between[j][pole]-ch.between[j][other])
		})
		cost := 0.0 // less that of no cut at all
		for n, i := range order[:len(order)-least] {
			cost += ch.sum(i, order[:n]) - ch.sum(i, order[n+1:])
			if n+1 >= least && cost < best {
				best, a, b = cost, order[:n+1], order[n+1:]
			}
		}
	}
	return a, b
}

// island returns a group of half the members or more that lies far apart from the rest,
// who are at least `least`, or nil.
func (ch *chart) island(least int) (group, rest []int) {
	n := len(ch.ids)
	for pole := range n {
		order := ch.all()
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(ch.between[pole][i], ch.between[pole][j]) })
		for size := max(2, (n+1)/2); size <= n-least; size++ {
			group, rest = order[:size], order[size:]
			if ch.between[pole][rest[0]] > apart*ch.between[pole][group[size-1]] && ch.gap(group, rest) > apart*ch.span(group) {
				return group, rest
			}
		}
	}
	return nil, nil
}

func (ch *chart) gap(a, b []int) float64 {
	gap := math.Inf(1)
	for _, i := range a {
		for _, j := range b {
			gap = min(gap, ch.between[i][j])
		}
	}
	return gap
}
