package replica

import (
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// reshape takes the next step towards the supervisor's roster, if one is safe.
// No step leaves the group without a live majority: a newcomer votes only once
// it has caught up, and the dead lose their votes before the living.
func (g *group) reshape() {
	want := g.roster
	if !g.serving || !g.leading() || want.Base != g.ledger.Head().Revision || slices.ContainsFunc(g.decided, decision.changesKeepers) ||
		g.k.now.Sub(g.reshaped) < linger || g.node.BasicStatus().LeadTransferee != raft.None {
		return
	}
	byPeer := map[string]*wire.Keeper{}
	for _, k := range g.keepers() {
		if byPeer[k.Peer] = k; g.gone[k.Id] { // it returns under a new id, which has promised nothing
			g.proposeKeeper(raftpb.ConfChangeRemoveNode, k.Id, k.Peer)
			return
		}
	}
	for _, peer := range slices.Concat(want.Voters, want.Learners) {
		if byPeer[peer] == nil {
			g.proposeKeeper(raftpb.ConfChangeAddLearnerNode, g.ledger.Head().LastKeeper+1, peer)
			return
		}
	}

	// Two voters are less available than one, so none is promoted until all can be.
	var learners []*wire.Keeper
	for _, peer := range want.Voters {
		if k := byPeer[peer]; !k.Voter {
			learners = append(learners, k)
		}
	}
	var surplus []*wire.Keeper
	for _, live := range []bool{false, true} {
		for _, k := range g.keepers() {
			wanted := slices.Contains(want.Voters, k.Peer) || !k.Voter && slices.Contains(want.Learners, k.Peer)
			if !wanted && k.Id != g.Id && g.alive(k.Id) == live {
				surplus = append(surplus, k)
			}
		}
	}
	promotable := !slices.ContainsFunc(learners, func(k *wire.Keeper) bool { return !g.caughtUp(k.Id) })
	switch {
	case len(learners) > 0 && promotable:
		g.proposeKeeper(raftpb.ConfChangeAddNode, learners[0].Id, learners[0].Peer)
	case len(learners) > 0:
	case !slices.Contains(want.Voters, g.k.self):
		// A leader does not remove itself: its successor does.
		g.handOver(func(k *wire.Keeper) bool { return slices.Contains(want.Voters, k.Peer) })
	case len(surplus) == 0:
	case slices.Contains(want.Learners, surplus[0].Peer):
		g.proposeKeeper(raftpb.ConfChangeAddLearnerNode, surplus[0].Id, surplus[0].Peer)
	default:
		g.proposeKeeper(raftpb.ConfChangeRemoveNode, surplus[0].Id, surplus[0].Peer)
	}
}

// handOver gives the lead to another voter that has caught up and is fit, if there is one.
func (g *group) handOver(fit func(*wire.Keeper) bool) {
	for _, k := range g.keepers() {
		if k.Voter && k.Id != g.Id && fit(k) && g.caughtUp(k.Id) {
			g.stir()
			g.node.TransferLeader(k.Id)
			return
		}
	}
}

// caughtUp reports whether a keeper is alive, and follows the log as it grows.
func (g *group) caughtUp(id uint64) (yes bool) {
	g.node.WithProgress(func(other uint64, _ raft.ProgressType, p tracker.Progress) {
		if other == id {
			yes = g.keepsUp(id, p)
		}
	})
	return yes
}

func (g *group) keepsUp(id uint64, p tracker.Progress) bool {
	return g.alive(id) && p.State == tracker.StateReplicate && p.Match+64 >= g.Commit
}

func (g *group) proposeKeeper(kind raftpb.ConfChangeType, id uint64, peer string) {
	change := &raftpb.ConfChange{Type: &kind, NodeId: &id, Context: []byte(peer)}
	if g.k.peers.Quorum(changed(g.keepers(), change)) {
		g.stir()
		g.reshaped = g.k.now
		g.ignore(g.node.ProposeConfChange(change))
	}
}

// changed returns keepers as they are after a change.
func changed(keepers []*wire.Keeper, c *raftpb.ConfChange) []*wire.Keeper {
	keepers = slices.DeleteFunc(slices.Clone(keepers), func(k *wire.Keeper) bool { return k.Id == c.GetNodeId() })
	if c.GetType() != raftpb.ConfChangeRemoveNode {
		keepers = append(keepers, &wire.Keeper{Id: c.GetNodeId(), Peer: string(c.Context), Voter: c.GetType() == raftpb.ConfChangeAddNode})
	}
	slices.SortFunc(keepers, func(a, b *wire.Keeper) int { return int(a.Id) - int(b.Id) })
	return keepers
}

func (g *group) applyKeeperChange(data []byte) {
	change := new(raftpb.ConfChange)
	if err := proto.Unmarshal(data, change); err != nil {
		g.k.fail(fmt.Errorf("entry %d of %s: %w", g.Applied, g.ledger.Head().Name, err))
		return
	}
	g.ledger.SetKeepers(changed(g.keepers(), change))
	g.node.ApplyConfChange(change)
	g.reshaped = time.Time{}
	// A removed keeper deletes its copy. If we then forgot the removal in a
	// crash, we would wait for its vote for ever.
	g.k.mustSync = true
}
