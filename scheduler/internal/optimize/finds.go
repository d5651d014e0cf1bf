package optimize

// Scouts measure thousands of peers, and the shortlist has time for some hundreds. Most lie behind another, and are passed over.

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

const (
	maxFinds = 1024 // that wait for a place

	// A peer lies behind another if it is further from two daemons by the same time, give or take
	// so many seconds. Whatever it could relay, the other could relay sooner.
	sameWay = 0.0002
)

// A find is a peer that a scout and its partner have measured. Its cost is how much longer the way
// between them would be through it.
type find struct {
	peer string
	cost float64
}

// appraise returns those of some peers that a scout a and its partner b have both measured, and that lie behind
// no other. All on the scout's own LAN count, since operators may need their cores.
func (d *Descent) appraise(a, b string, peers []string) (finds []find) {
	type position struct {
		peer string
		a, b float64
	}
	var positions []position
	for _, id := range peers {
		if p := d.peers[id]; (p == nil || filter.MayRelay(d.Graph, p)) && d.View.Knows(id, []string{a, b}) {
			positions = append(positions, position{id, d.View.Delay(a, id), d.View.Delay(b, id)})
		}
	}
	for _, at := range positions {
		if at.a < jitter || !slices.ContainsFunc(positions, func(front position) bool {
			return front.a < at.a && front.b < at.b && math.Abs(at.a-front.a-(at.b-front.b)) < sameWay
		}) {
			finds = append(finds, find{at.peer, at.a + at.b - d.View.Delay(a, b)})
		}
	}
	return finds
}

// admit adds finds to those that wait for a place on the shortlist, and takes the best so many.
func (d *Descent) admit(finds []find, room int) (peers []string) {
	finds = append(finds, d.State.finds...)
	slices.SortFunc(finds, func(a, b find) int { return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.peer, b.peer)) })
	seen := map[string]bool{}
	for _, id := range slices.Concat(d.State.tried, d.State.Shortlist) {
		seen[id] = true
	}
	finds = slices.DeleteFunc(finds, func(f find) bool {
		again := seen[f.peer]
		seen[f.peer] = true
		return again
	})
	for _, f := range finds[:min(len(finds), room)] {
		peers = append(peers, f.peer)
	}
	d.State.finds, d.State.tried = finds[len(peers):min(len(finds), maxFinds)], slices.Concat(d.State.tried, peers)
	return peers
}
