package scheduler

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// everywhere chooses the peers of a source that has `place.each`: all that are fit,
// each with the partition that is pinned to it or else a vacant one. The partition of a
// peer that is no longer fit goes to a stand-in, so a peer may be chosen more than once.
func everywhere(s Situation, stage *plan.Stage, all []*candidate) (c Choice) {
	all = slices.SortedFunc(slices.Values(all), func(a, b *candidate) int { return cmp.Compare(a.Id, b.Id) })
	owners, holders := make([]string, stage.Partitions), make([]string, stage.Partitions)
	for n := range owners {
		owners[n] = s.Plan.GetPins()[stage.Unit(n)]
	}
	for _, in := range s.Plan.GetInstances() {
		if in.Stage == stage.Name {
			holders[in.Partitions[0]] = in.Peer
		}
	}
	runs := func(k *candidate) bool { return k != nil && k.standing < leaving }
	for n, holder := range holders { // a standby is pinned only once it is ready
		if owners[n] == "" && runs(find(all, holder)) {
			owners[n] = holder
		}
	}
	for _, k := range all {
		if n := slices.Index(owners, ""); n >= 0 && runs(k) && !slices.Contains(owners, k.Id) {
			owners[n] = k.Id
		}
	}
	for n, owner := range owners {
		k := find(all, owner)
		if owner != "" && !runs(k) {
			k = standIn(stage, all, owner, holders[n])
		}
		if k != nil {
			c.Peers, c.Shares = append(c.Peers, k.Peer), append(c.Shares, Share{[]uint32{uint32(n)}, workers(stage, k.Peer)})
		}
	}
	if len(c.Peers) == 0 {
		c.Reason = rejections(s, stage, all)
	}
	return c
}

// stand-in returns a daemon to hold an owner's partition: the one that does, if it can.
func standIn(stage *plan.Stage, all []*candidate, owner, holder string) (chosen *candidate) {
	for _, k := range all {
		if k.Id != owner && k.Daemon() && !k.Leaving && !k.Among(stage.Op.Place.Deny) && (chosen == nil || k.Id == holder) {
			chosen = k
		}
	}
	return chosen
}

// Absent says, for each peer that a source's `place.each` names and that cannot run it, why not.
func Absent(g *plan.Graph, stage *plan.Stage, peers wire.Peers) (reasons []string) {
	for _, p := range peers {
		if why := Unfit(g, stage, "", p); why != "" && !p.Browser && p.Among(stage.Op.Place.Each) {
			reasons = append(reasons, p.Name+" "+why)
		}
	}
	return reasons
}
