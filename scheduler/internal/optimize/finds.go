package optimize

// Scouts measure thousands of peers, and the shortlist has time for some hundreds. These go first.

import (
	"cmp"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

const (
	maxFinds = 1024 // that wait for a place

	// A peer lies behind another if it is further from two scouts by the same time, give or take sameWay
	// seconds. A good relay has many such behind it, which would crowd out the next good one, so that
	// time counts depthWeight times. The weight was fitted to simulated meshes of 10,000 peers.
	sameWay     = 0.0002
	depthWeight = 4
)

// A find is a peer that two scouts have measured. Its cost is how much longer the way between them would be
// through it, and more if it lies behind another.
type find struct {
	peer string
	cost float64
}

// appraise gives a cost to those of some peers that two scouts have both measured.
func (d *Descent) appraise(a, b string, peers []string) (finds []find) {
	type position struct{ a, b float64 }
	positions := map[string]position{}
	for _, id := range slices.Concat(peers, d.State.Shortlist) {
		if d.View.Knows(id, []string{a, b}) {
			positions[id] = position{d.View.Delay(a, id), d.View.Delay(b, id)}
		}
	}
	for _, id := range peers {
		at, measured := positions[id]
		if !measured {
			continue
		}
		depth := 0.0
		for _, other := range positions {
			if math.Abs(at.a-other.a-(at.b-other.b)) < sameWay {
				depth = max(depth, at.a-other.a)
			}
		}
		finds = append(finds, find{id, at.a + at.b - d.View.Delay(a, b) + float64(depthWeight*depth)})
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
		p, again := d.peers[f.peer], seen[f.peer]
		seen[f.peer] = true
		return again || p != nil && !filter.MayRelay(d.Graph, p)
	})
	for _, f := range finds[:min(len(finds), room)] {
		peers = append(peers, f.peer)
	}
	d.State.finds, d.State.tried = finds[len(peers):min(len(finds), maxFinds)], slices.Concat(d.State.tried, peers)
	return peers
}
