package scheduler

// What the network has to say to a move that rank or load suggests.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

// harms returns a test of whether a stage would be worse off on one of some
// other peers, for the network between.
func (c *Controller) harms(stage *plan.Stage, from *candidate, others []*candidate) func(to *candidate) bool {
	if c.assessment == nil || len(others) == 0 {
		return func(*candidate) bool { return false }
	}
	k, sites := c.assessment.sketch, make([]cluster, len(others))
	for i, other := range others {
		sites[i].peer = other.Id
	}
	b := k.board(sites...)
	moved := b.mapping(k.present)
	for n, v := range b.Vertices { // CPU is the caller's concern, but the time that it takes decides the critical path
		copy(v.Fits, slices.Repeat([]mapping.Fit{{Service: v.Fits[moved.At[n]].Service}}, len(v.Fits)))
	}
	now := b.Score(moved)
	return func(to *candidate) bool {
		for n, v := range k.vertices {
			if v.stage == stage && k.present.at[n].peer == from.Id {
				moved.At[n] = b.index[cluster{peer: to.Id}]
			}
		}
		return !b.Allows(b.Score(moved), now, k.lenience(nearby))
	}
}

// inquire wants the links that a move would use, unless they are known, and reports whether harms can be
// trusted meanwhile. Beyond one LAN, a guess at a daemon's links may be out by far more than rank could gain.
func (c *Controller) inquire(from, to *candidate) (sure bool) {
	if c.assessment == nil {
		return true
	}
	k := c.assessment.sketch
	unknown := func(site cluster) bool {
		_, known := c.atlas.measured(site.peer, to.Id)
		return !known && site.peer != to.Id
	}
	sure = c.assessment.onLAN || !to.Peer.Daemon() || !slices.ContainsFunc(k.present.at, func(site cluster) bool {
		return unknown(site) && k.peers[site.peer].Daemon()
	})
	if sure && !unknown(cluster{peer: from.Id}) {
		return true
	}
	c.surveys.askAbout(c.sampled, to.Id)
	for _, site := range k.present.at {
		if daemon := c.atlas.daemonOf(site.peer); k.peers[daemon].Daemon() {
			c.surveys.ask(c.sampled, cluster{peer: daemon})
		}
	}
	return sure
}

// networkFirst reports whether rank must wait, since the network has yet to be looked at
// or is about to move the topology. Each move by rank would make that begin again.
func (c *Controller) networkFirst() bool {
	if c.assessment == nil {
		return c.descent != nil
	}
	return !c.assessment.onLAN && c.pressing.running()
}
