package hierarchy

import (
	"cmp"
	"math"
	"slices"
)

// The ratios of distances at which the tree changes. They are far enough apart that noise cannot make
// clusters merge and split by turns.
const (
	Alike = 1.5 // clusters merge
	Apart = 2.5 // a group splits off
)

// Centre returns the candidate that is nearest to a group.
func (ch *Distances) Centre(candidates, group []int) int {
	return slices.MinFunc(candidates, func(i, j int) int { return cmp.Compare(ch.sum(i, group), ch.sum(j, group)) })
}

// Halves splits the members into two groups of at least least, with the lowest sum of the distances
// within each. It tries the cuts between the pole and each other member. The sum grows as the square of
// a group's size, so members that are equally far apart split evenly.
func (ch *Distances) Halves(pole, least int) (a, b []int) {
	best := math.Inf(1)
	for _, other := range ch.but(pole) {
		order := ch.All()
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

// Island returns a group of half the members or more that lies far apart from the rest,
// who are at least `least`, or nil.
func (ch *Distances) Island(least int) (group, rest []int) {
	n := len(ch.IDs)
	for pole := range n {
		order := ch.All()
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(ch.between[pole][i], ch.between[pole][j]) })
		for size := max(2, (n+1)/2); size <= n-least; size++ {
			group, rest = order[:size], order[size:]
			if ch.between[pole][rest[0]] > Apart*ch.between[pole][group[size-1]] && ch.gap(group, rest) > Apart*ch.Span(group) {
				return group, rest
			}
		}
	}
	return nil, nil
}

func (ch *Distances) gap(a, b []int) float64 {
	gap := math.Inf(1)
	for _, i := range a {
		for _, j := range b {
			gap = min(gap, ch.between[i][j])
		}
	}
	return gap
}

// Merger returns the coordinators of two clusters that should merge, among the members of a
// cluster at some level, or nothing. They are one that is too small and its neighbour, or
// else the nearest two that fit into one and are no further apart than they are wide.
func (ch *Distances) Merger(level uint32) (from, into string) {
	if level == 1 || !ch.Complete {
		return "", ""
	}
	widths := make([]float64, len(ch.IDs))
	for i, a := range ch.attends {
		j, d := ch.neighbour(i)
		if widths[i] = float64(a.SpanUs); len(a.Members) > 1 {
			continue
		}
		if widths[i] = d; level > 2 {
			return ch.IDs[i], ch.IDs[j]
		}
	}
	best := math.Inf(1)
	for i, a := range ch.attends {
		for j, b := range ch.attends[:i] {
			if d := ch.between[i][j]; d < best && d <= Alike*min(widths[i], widths[j]) && FitInOne(a, b) {
				if best, from, into = d, ch.IDs[i], ch.IDs[j]; len(a.Members) > len(b.Members) {
					from, into = into, from
				}
			}
		}
	}
	return from, into
}

// OffCentre reports whether a member is so much further from the others than the centre is,
// that the centre should coordinate in its place.
func (ch *Distances) OffCentre(i int) bool {
	all := ch.All()
	return ch.sum(i, all) > Alike*ch.sum(ch.Centre(all, all), all)
}

// Successor returns the member that should coordinate in place of another: the most central of the rest.
func (ch *Distances) Successor(id string) string {
	return ch.IDs[ch.Centre(ch.but(ch.Index(id)), ch.All())]
}
