package cluster

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A balancer splits, merges and hands on the clusters that the daemon coordinates.
type balancer struct {
	*daemon
	leader   *leader
	follower *follower
}

// rebalance drops a cluster's silent members, and then makes one change at most: it splits a cluster
// that is too large, removes a level that is not needed, merges clusters beneath it, splits off a
// distant group, or hands the cluster to a better coordinator.
func (bal *balancer) rebalance(cl *ledCluster) {
	for id, m := range cl.members {
		if id != bal.self && bal.due(m.until) {
			bal.leader.drop(cl, id)
		}
	}
	if len(cl.members) > bal.size {
		if ch := cl.distances(); ch.Complete || bal.due(cl.crowded.Add(patience)) {
			a, b := ch.Halves(ch.Index(bal.self), hierarchy.LeastMembers(cl.level))
			bal.split(cl, a, b)
		}
		return
	}
	if cl.balanced || !bal.due(cl.changed.Add(calm)) {
		return
	}
	cl.balanced = true
	switch {
	case len(cl.members) == 1:
		if cl.level > 1 && bal.isTop(cl) {
			bal.led, bal.stale = bal.led[:len(bal.led)-1], true
			bal.leader.membersChanged(bal.top())
		}
	case bal.collapse(cl), bal.mergeMembers(cl):
	case bal.isTop(cl) || !cl.distances().Complete || bal.collapsing(bal.cluster(cl.level+1)):
	case bal.splitIsland(cl), bal.rejoin(cl), bal.recentre(cl):
	}
}

// split keeps the group that the daemon is in, and makes the other a cluster beside it.
func (bal *balancer) split(cl *ledCluster, a, b []int) {
	ch := cl.distances()
	if slices.Contains(b, ch.Index(bal.self)) {
		b = a
	}
	successor, above := ch.IDs[ch.Centre(b, b)], bal.self
	switch {
	case bal.isTop(cl):
		bal.leader.create([]string{successor})
	case cl == bal.top():
		above = bal.parent.coordinator
	default:
		bal.leader.expect(bal.cluster(cl.level+1), []string{successor})
	}
	bal.leader.refer(cl, ch.Names(b), &wire.Refer{Level: cl.level, To: successor, Members: ch.Names(b), Above: above})
}

func (bal *balancer) splitIsland(cl *ledCluster) bool {
	group, rest := cl.distances().Island(hierarchy.LeastMembers(cl.level))
	if group != nil {
		bal.split(cl, group, rest)
	}
	return group != nil
}

// collapsing reports whether cl is a top level that the tree can do without.
func (bal *balancer) collapsing(cl *ledCluster) bool {
	if cl == nil || cl.level == 1 || !bal.isTop(cl) {
		return false
	}
	var attends []*wire.MemberReport
	for _, m := range cl.members {
		attends = append(attends, m.MemberReport)
	}
	return hierarchy.FitInOne(attends...)
}

func (bal *balancer) collapse(cl *ledCluster) bool {
	if !bal.collapsing(cl) {
		return false
	}
	for _, id := range cl.ids() {
		if id != bal.self {
			bal.merge(cl, id, bal.self)
		}
	}
	return true
}

// mergeMembers merges two of the clusters beneath cl, if any should be.
func (bal *balancer) mergeMembers(cl *ledCluster) bool {
	from, into := cl.distances().Merger(cl.level)
	if from != "" {
		bal.merge(cl, from, into)
	}
	return from != ""
}

func (bal *balancer) merge(cl *ledCluster, from, into string) {
	if from == bal.self { // which must keep its clusters, to keep cl
		from, into = into, from
	}
	bal.send(from, &wire.Disband{Level: cl.level - 1, Into: into})
	bal.leader.drop(cl, from)
}

// rejoin takes a coordinator of level 1 to another, if that is far nearer than its own members.
func (bal *balancer) rejoin(cl *ledCluster) bool {
	if cl.level > 1 {
		return false
	}
	members := bal.parent.members()
	if above := bal.cluster(2); above != nil {
		members = above.ids()
	}
	other, d := bal.closest(members)
	if _, own := bal.closest(cl.ids()); hierarchy.Apart*d >= own || bal.resign(cl) == "" {
		return false
	}
	bal.follower.join(other, 1)
	return true
}

// recentre hands a cluster to its most central member, which represents it better at the next level.
func (bal *balancer) recentre(cl *ledCluster) bool {
	ch := cl.distances()
	if !ch.OffCentre(ch.Index(bal.self)) {
		return false
	}
	successor := bal.resign(cl)
	if successor != "" {
		bal.follower.join(successor, cl.level)
	}
	return successor != ""
}

// resign hands on a cluster and those above it, and returns the successor for the first. It does nothing
// if one of them has no other member. The caller must then join another cluster.
func (bal *balancer) resign(first *ledCluster) string {
	var successors []string
	given := bal.led[first.level-1:]
	for _, cl := range given {
		ch := cl.distances()
		if len(ch.IDs) == 1 {
			return ""
		}
		successors = append(successors, ch.Successor(bal.self))
	}
	above := cmp.Or(bal.parent, new(membership)).coordinator
	for i, cl := range slices.Backward(given) {
		ids := slices.DeleteFunc(slices.Clone(cl.ids()), func(id string) bool { return id == bal.self })
		bal.leader.refer(cl, ids, &wire.Refer{Level: cl.level, To: successors[i], Members: ids, Above: above})
		above = successors[i]
	}
	return successors[0]
}
