package scheduler

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// everywhere chooses the peers of a source that has `place.each`: all that are fit,
// each with the partition that is pinned to it or else a vacant one. The partition of a
// peer that is no longer fit goes to a stand-in, so a peer may be chosen more than once.
func everywhere(s Situation, stage *plan.Stage, all []*rank.Candidate) (c load.Assignment) {
	all = slices.SortedFunc(slices.Values(all), func(a, b *rank.Candidate) int { return cmp.Compare(a.Id, b.Id) })
	owners, holders := make([]string, stage.Partitions), make([]string, stage.Partitions)
	for n := range owners {
		owners[n] = s.Plan.GetPins()[stage.Unit(n)]
	}
	for _, in := range s.Plan.GetInstances() {
		if in.Stage == stage.Name {
			holders[in.Partitions[0]] = in.Peer
		}
	}
	runs := func(k *rank.Candidate) bool { return k != nil && k.Standing < filter.Leaving }
	for n, holder := range holders { // a standby is pinned only once it is ready
		if owners[n] == "" && runs(rank.Find(all, holder)) {
			owners[n] = holder
		}
	}
	for _, k := range all {
		if n := slices.Index(owners, ""); n >= 0 && runs(k) && !slices.Contains(owners, k.Id) {
			owners[n] = k.Id
		}
	}
	for n, owner := range owners {
		k := rank.Find(all, owner)
		if owner != "" && !runs(k) {
			k = standIn(stage, all, owner, holders[n])
		}
		if k != nil {
			c.Peers, c.Shares = append(c.Peers, k.Peer), append(c.Shares, load.Share{Partitions: []uint32{uint32(n)}, Workers: load.Workers(stage, k.Peer)})
		}
	}
	if len(c.Peers) == 0 {
		c.Reason = rejections(s, stage, all)
	}
	return c
}

// standIn returns a daemon to hold an owner's partition: the one that does, if it can.
func standIn(stage *plan.Stage, all []*rank.Candidate, owner, holder string) (chosen *rank.Candidate) {
	for _, k := range all {
		if k.Id != owner && k.Daemon() && !k.Leaving && !k.Among(stage.Op.Place.Deny) && (chosen == nil || k.Id == holder) {
			chosen = k
		}
	}
	return chosen
}
