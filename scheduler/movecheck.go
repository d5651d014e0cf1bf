package scheduler

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// worsens returns a test of whether moving a stage from one peer to one of some others would cost
// utility, because of the network between.
func (c *Controller) worsens(stage *plan.Stage, from *rank.Candidate, others []*rank.Candidate) func(to *rank.Candidate) bool {
	if c.assessment == nil || len(others) == 0 {
		return func(*rank.Candidate) bool { return false }
	}
	k, sites := c.assessment.model, make([]network.Cluster, len(others))
	for i, other := range others {
		sites[i].Peer = other.Id
	}
	b := k.problem(sites...)
	moved := b.mapping(k.present)
	for n, v := range b.Vertices { // CPU is the caller's concern, but the time that it takes decides the critical path
		copy(v.Fits, slices.Repeat([]mapping.Fit{{Service: v.Fits[moved.At[n]].Service}}, len(v.Fits)))
	}
	now := b.Score(moved)
	return func(to *rank.Candidate) bool {
		for n, v := range k.vertices {
			if v.Stage == stage && k.present.at[n].Peer == from.Id {
				moved.At[n] = b.index[network.Cluster{Peer: to.Id}]
			}
		}
		return !b.Allows(b.Score(moved), now, k.networkAllowance(nearby))
	}
}

// requestLinks subscribes to the links that a move would use, unless they are known, and reports whether
// worsens can be trusted meanwhile. Beyond one LAN, an estimate of a daemon's links may be wrong by far
// more than rank could gain.
func (c *Controller) requestLinks(from, to *rank.Candidate) (sure bool) {
	if c.assessment == nil {
		return true
	}
	k := c.assessment.model
	unknown := func(site network.Cluster) bool {
		_, known := c.view.Measured(site.Peer, to.Id)
		return !known && site.Peer != to.Id
	}
	sure = c.assessment.onLAN || !to.Peer.Daemon() || !slices.ContainsFunc(k.present.at, func(site network.Cluster) bool {
		return unknown(site) && k.peers[site.Peer].Daemon()
	})
	if sure && !unknown(network.Cluster{Peer: from.Id}) {
		return true
	}
	c.subscriptions.AskAbout(c.sampled, to.Id)
	for _, site := range k.present.at {
		if daemon := c.view.DaemonOf(site.Peer); k.peers[daemon].Daemon() {
			c.subscriptions.Ask(c.sampled, network.Cluster{Peer: daemon})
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
	return !c.assessment.onLAN && c.triggered.running()
}
