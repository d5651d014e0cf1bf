package optimize

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// Worsens returns a test of whether moving a stage from one peer to one of some others would cost
// utility, because of the network between. Without an assessment, no move does.
func (a *Assessment) Worsens(stage *plan.Stage, from *rank.Candidate, others []*rank.Candidate) func(to *rank.Candidate) bool {
	if a == nil || len(others) == 0 {
		return func(*rank.Candidate) bool { return false }
	}
	k, sites := a.Model, make([]network.Cluster, len(others))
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
		s, allowance := b.Score(moved), k.networkAllowance(nearby)
		// What rank may give up is counted from the best mapping, or one move after another would wear the utility down.
		return !b.Allows(s, now, allowance) || !a.nearBest && s.Network > allowance && s.Utility < now.Utility
	}
}

// RequestLinks subscribes to the links that a move would use, unless they are known, and reports whether
// worsens can be trusted meanwhile. Beyond one LAN, an estimate of a daemon's links may be wrong by far
// more than rank could gain.
func (a *Assessment) RequestLinks(now time.Time, from, to *rank.Candidate) (sure bool) {
	if a == nil {
		return true
	}
	k := a.Model
	unknown := func(site network.Cluster) bool {
		_, known := k.View.Measured(site.Peer, to.Id)
		return !known && site.Peer != to.Id
	}
	sure = a.OnLAN || !to.Daemon() || !slices.ContainsFunc(k.present.at, func(site network.Cluster) bool {
		return unknown(site) && k.peers[site.Peer].Daemon()
	})
	if sure && !unknown(network.Cluster{Peer: from.Id}) {
		return true
	}
	k.Subscriptions.AskAbout(now, to.Id)
	for _, site := range k.present.at {
		if daemon := k.View.DaemonOf(site.Peer); k.peers[daemon].Daemon() {
			k.Subscriptions.Ask(now, network.Cluster{Peer: daemon})
		}
	}
	return sure
}
