package hierarchy

// How a coordinator keeps its clusters in shape. It makes one change at a time.

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (c *Coordinator) tidy(cl *cluster) {
	for id, m := range cl.members {
		if id != c.self && c.due(m.until) {
			c.drop(cl, id)
		}
	}
	if len(cl.members) > c.size {
		if ch := cl.distances(); ch.complete || c.due(cl.crowded.Add(patience)) {
			a, b := ch.halves(ch.index(c.self), cl.least())
			c.split(cl, a, b)
		}
		return
	}
	if cl.tidy || !c.due(cl.changed.Add(calm)) {
		return
	}
	cl.tidy = true
	switch {
	case len(cl.members) == 1:
		if cl.level > 1 && c.isTop(cl) {
			c.led, c.stale = c.led[:len(c.led)-1], true
			c.regroup(c.top())
		}
	case c.collapse(cl), c.mergeMembers(cl):
	case c.isTop(cl) || !cl.distances().complete || c.collapsing(c.cluster(cl.level+1)):
	case c.splitIsland(cl), c.rejoin(cl), c.recentre(cl):
	}
}

// least is the fewest members that a cluster should have. A daemon that is far from all
// others may stay alone. Above that, pairs keep the height of the tree to log N.
func (cl *cluster) least() int { return min(int(cl.level), 2) }

func (c *Coordinator) isTop(cl *cluster) bool { return c.seat == nil && cl == c.top() }

// split keeps the group that the daemon is in, and makes the other a cluster beside it.
func (c *Coordinator) split(cl *cluster, a, b []int) {
	ch := cl.distances()
	if slices.Contains(b, ch.index(c.self)) {
		b = a
	}
	heir, above := ch.ids[ch.centre(b, b)], c.self
	switch {
	case c.isTop(cl):
		c.found([]string{heir})
	case cl == c.top():
		above = c.seat.coordinator
	default:
		c.expect(c.cluster(cl.level+1), []string{heir})
	}
	c.refer(cl, ch.names(b), &wire.Refer{Level: cl.level, To: heir, Members: ch.names(b), Above: above})
}

// refer sends members on. Their new coordinator hears first, so that it is ready for them.
func (c *Coordinator) refer(cl *cluster, ids []string, r *wire.Refer) {
	if cl.members[r.To] != nil {
		c.send(r.To, r)
	}
	for _, id := range ids {
		if id != c.self && id != r.To {
			c.send(id, r)
		}
		if id != c.self {
			c.drop(cl, id)
		}
	}
}

func (c *Coordinator) splitIsland(cl *cluster) bool {
	group, rest := cl.distances().island(cl.least())
	if group != nil {
		c.split(cl, group, rest)
	}
	return group != nil
}

// fit reports whether the clusters that some members coordinate would make one.
func fit(members ...*member) bool {
	size, limit := uint64(0), uint64(math.MaxUint64)
	for _, m := range members {
		size, limit = size+uint64(m.GetSize()), min(limit, uint64(m.GetLimit()))
	}
	return size <= limit && limit > 0
}

// collapsing reports whether cl is a top level that the tree can do without.
func (c *Coordinator) collapsing(cl *cluster) bool {
	return cl != nil && cl.level > 1 && c.isTop(cl) && fit(slices.Collect(maps.Values(cl.members))...)
}

func (c *Coordinator) collapse(cl *cluster) bool {
	if !c.collapsing(cl) {
		return false
	}
	for _, id := range cl.ids() {
		if id != c.self {
			c.merge(cl, id, c.self)
		}
	}
	return true
}

// mergeMembers merges two of the clusters beneath cl: one that is too small with its
// neighbour, or else the nearest two that fit and are no further apart than they are wide.
func (c *Coordinator) mergeMembers(cl *cluster) bool {
	ch := cl.distances()
	if cl.level == 1 || !ch.complete {
		return false
	}
	widths := make([]float64, len(ch.ids))
	for i, id := range ch.ids {
		m := cl.members[id]
		j, d := ch.neighbour(i)
		if widths[i] = float64(m.SpanUs); m.Size > 1 {
			continue
		}
		if widths[i] = d; cl.level > 2 {
			c.merge(cl, id, ch.ids[j])
			return true
		}
	}
	var from, into string
	best := math.Inf(1)
	for i, a := range ch.ids {
		for j, b := range ch.ids[:i] {
			if d := ch.between[i][j]; d < best && d <= alike*min(widths[i], widths[j]) && fit(cl.members[a], cl.members[b]) {
				if best, from, into = d, a, b; cl.members[a].Size > cl.members[b].Size {
					from, into = b, a
				}
			}
		}
	}
	if from != "" {
		c.merge(cl, from, into)
	}
	return from != ""
}

func (c *Coordinator) merge(cl *cluster, from, into string) {
	if from == c.self { // which must keep its clusters, to keep cl
		from, into = into, from
	}
	c.send(from, &wire.Disband{Level: cl.level - 1, Into: into})
	c.drop(cl, from)
}

func (c *Coordinator) disband(into string) {
	cl := c.top()
	c.refer(cl, cl.ids(), &wire.Refer{Level: cl.level, To: into})
	c.sit(into, cl.level)
}

// rejoin takes a coordinator of level 1 to another, if that is far nearer than its own members.
func (c *Coordinator) rejoin(cl *cluster) bool {
	if cl.level > 1 {
		return false
	}
	mates := c.seat.mates()
	if above := c.cluster(2); above != nil {
		mates = above.ids()
	}
	other, d := c.closest(mates)
	if _, own := c.closest(cl.ids()); apart*d >= own || c.resign(cl) == "" {
		return false
	}
	c.sit(other, 1)
	return true
}

// recentre hands a cluster to its centre, which stands for it better at the next level.
func (c *Coordinator) recentre(cl *cluster) bool {
	ch := cl.distances()
	if all := ch.all(); ch.sum(ch.index(c.self), all) <= alike*ch.sum(ch.centre(all, all), all) {
		return false
	}
	heir := c.resign(cl)
	if heir != "" {
		c.sit(heir, cl.level)
	}
	return heir != ""
}

// resign hands on a cluster and those above it, and returns the heir of the first. It
// does nothing if one of them has no heir. The caller must sit down elsewhere.
func (c *Coordinator) resign(first *cluster) string {
	var heirs []string
	given := c.led[first.level-1:]
	for _, cl := range given {
		ch := cl.distances()
		if len(ch.ids) == 1 {
			return ""
		}
		heirs = append(heirs, ch.ids[ch.centre(ch.but(ch.index(c.self)), ch.all())])
	}
	above := cmp.Or(c.seat, new(seat)).coordinator
	for i, cl := range slices.Backward(given) {
		ids := slices.DeleteFunc(slices.Clone(cl.ids()), func(id string) bool { return id == c.self })
		c.refer(cl, ids, &wire.Refer{Level: cl.level, To: heirs[i], Members: ids, Above: above})
		above = heirs[i]
	}
	return heirs[0]
}
